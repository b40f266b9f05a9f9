// Package shell works out from a script's text which commands it may run, with
// which words and in which folders. It reads folders, to follow cd and to expand
// wildcards, but runs nothing. It knows the shell, and not what programs do.
package shell

import (
	"iter"
	"path"
	"slices"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"
)

// Unknown stands in a word or a path for text that is not known until the
// script runs. No real argument can hold it.
const Unknown = "\x00"

// Known reports whether the words are certain.
func Known(words ...string) bool {
	return !slices.ContainsFunc(words, func(word string) bool { return strings.Contains(word, Unknown) })
}

// A Setting is where a script starts.
type Setting struct {
	Dir    string // If it is Unknown, no folder is read.
	Home   string
	CDPath []string
	Join   func(dir, path string) string // Makes a path absolute, without cleaning it.
}

// Nowhere is the setting for a question that the text alone answers.
var Nowhere = Setting{Dir: Unknown, Join: func(dir, path string) string { return dir + "/" + path }}

// A Script is all that a text may do.
type Script struct {
	Commands []Command // One for each folder and each set of words with which a command may run.
	Inputs   []string  // The files that redirections read, as absolute paths.
	Outputs  []string  // Those that they write.

	// Plain is set if the fields above are the whole of its effect, in bash, dash and zsh alike.
	Plain bool
	// Loose is set if a word begins with a wildcard, so that a file's name could become an option.
	Loose bool
	// Cut is set if a wildcard or a loop stands for too many words to list them all.
	Cut bool
}

// A Command is one run of a program or a builtin.
type Command struct {
	ID       int // No other has it.
	Dir      string
	Env      []string  // The assignments before it, as NAME=value.
	Words    []string  // There is at least one.
	Written  []string  // Words, with no wildcard or brace expanded.
	Input    []string  // Literal text that may come to its standard input.
	Upstream []Command // The commands before it in a pipeline.
	Kept     bool      // Its output goes to a substitution or a file.
	Windows  bool      // PowerShell or cmd runs it.

	Inner   *Script // What it would run, if it is a shell or hands text to one.
	Wrapper bool    // It is one of the system's shells, and does nothing but run Inner.
}

// All yields the script and those inside it.
func (s *Script) All() iter.Seq[*Script] {
	return func(yield func(*Script) bool) {
		for queue := []*Script{s}; len(queue) > 0 && yield(queue[0]); queue = queue[1:] {
			for _, c := range queue[0].Commands {
				if c.Inner != nil {
					queue = append(queue, c.Inner)
				}
			}
		}
	}
}

// AllCommands returns the commands of the script and of those inside it.
func (s *Script) AllCommands() (all []Command) {
	for script := range s.All() {
		all = append(all, script.Commands...)
	}
	return all
}

// A Dialect is a shell's language.
type Dialect int

// The dialects.
const (
	POSIX Dialect = iota
	PowerShell
	Cmd
)

// Read returns what a text may do in any of the dialects.
func Read(text string, in Setting, dialects ...Dialect) *Script {
	r := reader{Setting: in, script: &Script{Plain: true}, input: noInput, files: map[string][]string{}}
	for _, dialect := range dialects {
		if len(r.script.Commands) == 1 && r.script.Commands[0].Wrapper {
			break // The text names its own shell.
		}
		r.read(text, dialect, state{dir: in.Dir})
	}
	return r.script
}

// Words returns the assignments and words of a text that is one command, with nothing in it for a shell to expand but ~.
func Words(text, home string) ([]string, bool) {
	file, err := parse(text)
	if err != nil || len(file.Stmts) != 1 {
		return nil, false
	}
	stmt := file.Stmts[0]
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	if !ok || len(stmt.Redirs) > 0 || stmt.Background || stmt.Negated {
		return nil, false
	}
	r := reader{Setting: Nowhere, script: &Script{}, input: noInput, files: map[string][]string{}}
	r.Home = home
	at := state{dir: Unknown}
	words := r.assignments(at, call.Assigns)
	for _, arg := range call.Args {
		words = append(words, r.spell(at, arg).text)
	}
	return words, Known(words...)
}

// Program returns the name by which a command's first word is known on any
// system: in lower case, with no folder and no .exe.
func Program(word string) string {
	name := strings.ToLower(word[strings.LastIndexAny(word, `/\`)+1:])
	if ext := path.Ext(name); ext == ".exe" || ext == ".cmd" || ext == ".bat" || ext == ".com" {
		return strings.TrimSuffix(name, ext)
	}
	return name
}

func parse(text string) (*syntax.File, error) {
	return syntax.NewParser().Parse(strings.NewReader(text), "")
}

// roughWords splits a text that cannot be parsed.
func roughWords(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(";&|()<>`\"'$", r) })
}
