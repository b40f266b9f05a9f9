//go:build unix && !agents

package harness

const fullSuite = false
