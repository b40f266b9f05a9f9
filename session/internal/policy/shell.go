package policy

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"

	"github.com/threadls/threadls/transcript"
)

func parse(script string) (*syntax.File, error) {
	return syntax.NewParser().Parse(strings.NewReader(script), "")
}

// everyCommand reports whether a script is nothing but commands whose words
// are known before it runs, all of which pass the test. They may be joined by
// ; && || and |. Anything else fails: a variable, a substitution, a wildcard, a
// redirection to a file, a loop, or &.
func everyCommand(script string, test func(words []string) bool) bool {
	file, err := parse(script)
	if err != nil || len(file.Stmts) == 0 {
		return false
	}
	var plain func(*syntax.Stmt) bool
	plain = func(stmt *syntax.Stmt) bool {
		if stmt.Background || stmt.Coprocess || slices.ContainsFunc(stmt.Redirs, touchesFile) {
			return false
		}
		switch cmd := stmt.Cmd.(type) {
		case *syntax.BinaryCmd:
			return plain(cmd.X) && plain(cmd.Y)
		case *syntax.CallExpr:
			words, known := spellAll(cmd.Args)
			return known && len(cmd.Assigns) == 0 && test(words)
		}
		return false
	}
	return !slices.ContainsFunc(file.Stmts, func(stmt *syntax.Stmt) bool { return !plain(stmt) })
}

func touchesFile(r *syntax.Redirect) bool {
	target, _ := spell(r.Word)
	switch r.Op {
	case syntax.DplOut:
		return target != "1" && target != "2"
	case syntax.RdrOut, syntax.RdrAll, syntax.RdrIn:
		return target != "/dev/null"
	default:
		return true
	}
}

func spellAll(args []*syntax.Word) (words []string, known bool) {
	known = true
	for _, arg := range args {
		word, ok := spell(arg)
		words, known = append(words, word), known && ok
	}
	return words, known
}

// spell returns a word without its quoting, and whether the shell would leave it at that.
func spell(word *syntax.Word) (string, bool) {
	var b strings.Builder
	known := true
	for i, part := range word.Parts {
		switch part := part.(type) {
		case *syntax.Lit:
			ownHome := part.Value == "~" && len(word.Parts) == 1 || strings.HasPrefix(part.Value, "~/")
			special := i == 0 && !ownHome && strings.ContainsAny(part.Value[:min(1, len(part.Value))], "~=")
			known = known && !special && !strings.ContainsAny(part.Value, `*?[{\`)
			b.WriteString(strings.ReplaceAll(part.Value, `\`, ""))
		case *syntax.SglQuoted:
			known = known && !part.Dollar
			b.WriteString(part.Value)
		case *syntax.DblQuoted:
			for _, inner := range part.Parts {
				lit, ok := inner.(*syntax.Lit)
				if known = known && ok && !part.Dollar; ok {
					b.WriteString(unescapeQuoted(lit.Value))
				} else {
					b.WriteString(spellVariable(inner))
				}
			}
		default:
			known = false
			b.WriteString(spellVariable(part))
		}
	}
	return b.String(), known
}

var unescapeQuoted = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\$`, "$", "\\`", "`").Replace

// spellVariable knows the two variables with which paths usually begin.
func spellVariable(part syntax.WordPart) string {
	if variable, ok := part.(*syntax.ParamExp); ok && variable.Param != nil {
		return map[string]string{"HOME": "~", "PWD": "."}[variable.Param.Value]
	}
	return ""
}

// spells reports whether words are the command that an allow rule names.
func spells(words []string, rule transcript.Rule) bool {
	want, ok := ruleWords(rule.Command + rule.Prefix)
	if rule.Prefix != "" {
		words = words[:min(len(words), len(want))]
	}
	return ok && slices.Equal(words, want)
}

// ruleWords splits a rule that names one simple command.
func ruleWords(pattern string) (words []string, ok bool) {
	count := 0
	ok = everyCommand(pattern, func(found []string) bool {
		words = found
		count++
		return count == 1
	})
	return words, ok
}

// mentions returns the words of every command that appears anywhere in a
// script: in substitutions, in loops, and in the strings given to sh -c or
// eval. The target of a redirection is a command of one word.
func mentions(script string) (commands [][]string) {
	file, err := parse(script)
	if err != nil {
		return [][]string{strings.FieldsFunc(script, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(";&|()<>`\"'$", r) })}
	}
	feedsShell := false // The latest command would run its input.
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Redirect:
			target, _ := spell(node.Word)
			commands = append(commands, []string{target})
			if node.Hdoc != nil && feedsShell {
				body, _ := spell(node.Hdoc)
				commands = append(commands, mentions(body)...)
			}
		case *syntax.CallExpr:
			words, _ := spellAll(node.Args)
			commands = append(commands, words)
			i := slices.IndexFunc(words, runsStrings)
			if feedsShell = i >= 0; feedsShell {
				for _, word := range words[i+1:] {
					commands = append(commands, mentions(word)...)
				}
			}
		}
		return true
	})
	return commands
}

func runsStrings(program string) bool {
	return slices.Contains([]string{"sh", "bash", "dash", "zsh", "ksh", "fish", "eval", "su", "ssh", "watch"}, path.Base(program))
}

// invokes reports whether words hold a deny rule's program, by any path and
// behind any wrapper, followed by the rule's other words in order.
func invokes(words []string, pattern string) bool {
	want, ok := ruleWords(pattern)
	if !ok {
		want = strings.Fields(pattern)
	}
	matched := 0
	for _, word := range words {
		if matched < len(want) && (word == want[matched] || matched == 0 && path.Base(word) == path.Base(want[0])) {
			matched++
		}
	}
	return matched > 0 && matched == len(want)
}
