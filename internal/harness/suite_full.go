//go:build unix && agents

package harness

// fullSuite is set when real agents and editors run. Only then may CI insist on more than Go and git.
const fullSuite = true
