package policy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/threadls/threadls/transcript"
)

// readers are the programs that only read. Each maps to the options with which
// it would write, run something, or follow links out of the workspace.
var readers = map[string][]string{
	"cat": nil, "head": nil, "tail": nil, "nl": nil, "cut": nil, "pwd": nil, "echo": nil, "true": nil,
	"wc":   {"--files0-from"},
	"ls":   {"-L", "--dereference"},
	"grep": {"-R", "-S", "--dereference-recursive"},
	"rg":   {"-z", "-L", "--pre", "--hostname-bin", "--search-zip", "--follow"},
}

var (
	findTests  = []string{"-name", "-iname", "-path", "-type", "-maxdepth", "-mindepth", "-not", "-o", "-a", "-prune", "-print"}
	gitReaders = []string{"status", "diff", "log", "show", "blame", "ls-files", "rev-parse"}
	gitWriters = []string{"--output", "--ext-diff", "--textconv", "--show-signature", "--help"}
)

// harmless reports whether a command does nothing but read inside the
// workspace. Agents read files through such commands all the time.
func (p Policy) harmless(call transcript.ToolStarted, words []string) bool {
	dir, ok := p.relative(cmp.Or(call.Cwd, p.Workspace))
	if !ok || len(words) == 0 {
		return false
	}
	program, args := words[0], words[1:]
	switch forbidden, isReader := readers[program]; {
	case isReader:
		ok = !usesOption(args, forbidden)
	case program == "sed": // Only sed -n 1,20p FILE...
		ok = len(args) > 1 && args[0] == "-n" && strings.TrimLeft(args[1], "0123456789,$") == "p" && !slices.ContainsFunc(args[2:], isOption)
	case program == "find":
		ok = !slices.ContainsFunc(args, func(arg string) bool { return isOption(arg) && !slices.Contains(findTests, arg) })
	case program == "git": // In a subfolder, git could find a repository that came with a clone, and run its programs.
		ok = dir == "." && len(args) > 0 && slices.Contains(gitReaders, args[0]) && !usesOption(args, gitWriters)
	default:
		ok = false
	}
	return ok && !slices.ContainsFunc(args, func(arg string) bool {
		return slices.ContainsFunc(p.candidates(call.Cwd, arg), func(path string) bool { return !p.inside(path) })
	})
}

func isOption(arg string) bool { return strings.HasPrefix(arg, "-") }

// usesOption also finds short options in a cluster and abbreviated long ones.
func usesOption(args, options []string) bool {
	return slices.ContainsFunc(args, func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return slices.ContainsFunc(options, func(option string) bool {
			if strings.HasPrefix(name, "--") {
				return len(name) > 2 && strings.HasPrefix(option, name)
			}
			return isOption(arg) && len(option) == 2 && strings.Contains(arg, option[1:])
		})
	})
}
