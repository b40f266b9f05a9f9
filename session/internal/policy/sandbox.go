package policy

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/threadls/threadls/transcript"
)

// unconfinable are the commands that need the network, or write to .git. Each
// program maps to the first words of such commands, or to nil if all are.
var unconfinable = map[string][]string{
	"git": {
		"add", "am", "checkout", "cherry-pick", "clone", "commit", "fetch", "ls-remote", "merge", "mv", "pull", "push", "rebase", "reset",
		"restore", "revert", "rm", "switch", "stash", "tag", "branch", "worktree add", "worktree remove", "submodule update", "remote add",
	},
	"npm": {"install", "i", "ci", "add", "update", "publish"}, "pnpm": {"install", "i", "add", "update"}, "yarn": {"install", "add"}, "bun": {"install", "add"},
	"pip": {"install", "download"}, "pip3": {"install", "download"}, "uv": {"add", "sync", "pip install"}, "poetry": {"add", "install"},
	"go": {"get", "mod download"}, "cargo": {"add", "fetch", "install", "update", "publish"}, "bundle": {"install"}, "gem": {"install"}, "brew": {"install"},
	"curl": nil, "wget": nil, "gh": nil, "docker": nil, "ssh": nil, "scp": nil,
}

// NeedsToLeaveSandbox reports whether some part of a command is certain to
// fail in a sandbox that has no network and keeps .git read-only.
func NeedsToLeaveSandbox(call transcript.ToolStarted) bool {
	return slices.ContainsFunc(mentions(call.Command), func(words []string) bool {
		if len(words) == 0 || slices.Contains(words, "--help") || slices.Contains(words, "--version") {
			return false
		}
		program, args := path.Base(words[0]), words[1:]
		for program == "git" && len(args) > 1 && (args[0] == "-C" || args[0] == "-c") {
			args = args[2:]
		}
		if program == "git" && onlyLists(args) {
			return false
		}
		starts, listed := unconfinable[program]
		return listed && (starts == nil && len(args) > 0 || slices.ContainsFunc(starts, func(start string) bool {
			return strings.HasPrefix(strings.Join(args, " ")+" ", start+" ")
		}))
	})
}

// onlyLists reports whether git's arguments are the listing form of a command that otherwise writes.
func onlyLists(args []string) bool {
	switch {
	case len(args) == 0:
		return false
	case args[0] == "stash":
		return len(args) > 1 && (args[1] == "list" || args[1] == "show")
	case args[0] == "tag", args[0] == "branch":
		return !slices.ContainsFunc(args[1:], func(arg string) bool { return !isOption(arg) }) ||
			usesOption(args, []string{"-l", "--list", "--contains", "--merged", "--no-merged", "--points-at"})
	}
	return false
}

// staysInside reports whether all that a command names is in the workspace.
func (p Policy) staysInside(call transcript.ToolStarted) bool {
	file, err := parse(call.Command)
	if err != nil || call.Command == "" || p.runsElsewhere(call) {
		return false
	}
	for node := range syntax.Preorder(file) {
		switch node.(type) {
		case *syntax.ParamExp, *syntax.CmdSubst:
			return false
		}
	}
	return !slices.ContainsFunc(mentions(call.Command), func(words []string) bool {
		return slices.ContainsFunc(words[min(1, max(0, len(words)-1)):], func(word string) bool {
			return word != "/dev/null" && slices.ContainsFunc(expand(p.candidates(call.Cwd, word)), func(path string) bool { return !p.inside(path) })
		})
	})
}
