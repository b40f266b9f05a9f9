package codex

import "testing"

func TestOnlyASystemShellIsLeftOutOfACommand(t *testing.T) {
	for shell, want := range map[string]string{
		"/bin/bash":                "ls -l",
		"zsh":                      "ls -l",
		"./bash":                   "./bash -lc 'ls -l'",
		"/work/bash":               "/work/bash -lc 'ls -l'",
		"/nix/store/../../work/sh": "/nix/store/../../work/sh -lc 'ls -l'",
		"/usr/bin/python3":         "/usr/bin/python3 -lc 'ls -l'",
	} {
		if got := Script([]string{shell, "-lc", "ls -l"}); got != want {
			t.Errorf("with %s, the command is %q, want %q", shell, got, want)
		}
	}
}
