//go:build unix

package harness

import (
	"fmt"
	"os"

	"github.com/threadls/threadls/internal/harness/puppet"
	"github.com/threadls/threadls/internal/jsonx"
)

// InstallPuppet puts a program on PATH that is the test binary, acting as an ACP agent.
func (w *World) InstallPuppet(program string, script puppet.Script) {
	w.T.Helper()
	self, err := os.Executable()
	w.must(err)
	w.Write("~/puppet", string(jsonx.MustMarshal(script)))
	w.Write("~/bin/"+program, fmt.Sprintf("#!/bin/sh\n%s=puppet exec '%s' ~/puppet\n", stageVariable, self))
}

// UsePuppet installs one as the default agent, under the name "puppet".
func (w *World) UsePuppet(script puppet.Script) {
	w.T.Helper()
	w.InstallPuppet("puppet", script)
	w.Configure("agent = \"puppet\"\nagents.puppet.protocol = \"acp\"\nagents.puppet.command = [\"puppet\"]")
}

// PuppetHeard returns what puppets have been sent since the last call.
func (w *World) PuppetHeard() string {
	heard := w.Read("~/puppet.log")
	w.Write("~/puppet.log", "")
	return heard
}

func bePuppet() int {
	if err := puppet.Main(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}
