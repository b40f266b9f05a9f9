package policy

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// An ignoreRule is a line of a .gitignore, or one of rg's globs.
type ignoreRule struct {
	pattern                    string // For a path from the file's folder.
	name                       namePattern
	negated, onlyDirs, anyCase bool
}

func parseIgnoreRule(line string) (rule ignoreRule, ok bool) {
	if line = strings.TrimRight(line, " \t\r\n"); line == "" || line[0] == '#' {
		return rule, false
	}
	line, rule.negated = strings.CutPrefix(line, "!")
	line, rule.onlyDirs = strings.CutSuffix(line, "/")
	if !strings.Contains(line, "/") {
		line = "**/" + line
	}
	if strings.HasSuffix(line, "/**") { // What is in the folder, and not the folder itself.
		line += "/*"
	}
	rule.pattern, rule.name = strings.TrimPrefix(line, "/"), lastElement(line)
	return rule, true
}

// lastMatch returns the rule that decides on an entry, which has the given path from the rules' folder.
func lastMatch(rules []ignoreRule, path string, e entry) (ignoreRule, bool) {
	for _, rule := range slices.Backward(rules) {
		switch {
		case rule.onlyDirs && !e.isDir:
		case rule.anyCase && doublestar.MatchUnvalidated(strings.ToLower(rule.pattern), strings.ToLower(path)),
			rule.name.fits(e.name) && doublestar.MatchUnvalidated(rule.pattern, path):
			return rule, true
		}
	}
	return ignoreRule{}, false
}

// ignoreFiles are those that rg obeys. Each outranks those after it, whatever their folders.
var ignoreFiles = []string{".rgignore", ".ignore", ".gitignore", ".git/info/exclude"}

// An ignoreList is the content of an ignore file.
type ignoreList struct {
	dir   string
	rank  int // The file's place in ignoreFiles.
	rules []ignoreRule
}

// ignoring is what holds in a folder.
type ignoring struct {
	lists  []ignoreList // The one that decides comes first.
	inRepo bool         // Only then do git's files count.
}

// enter returns what holds in a subfolder. has reports whether that may have an entry of some name.
func (in ignoring) enter(dir string, has func(name string) bool) ignoring {
	const firstOfGit = 2
	if has(".git") && exists(filepath.Join(dir, ".git")) { // The files of an outer repository end here.
		in = ignoring{slices.DeleteFunc(slices.Clone(in.lists), func(l ignoreList) bool { return l.rank >= firstOfGit }), true}
	}
	for rank, name := range ignoreFiles {
		if top, _, _ := strings.Cut(name, "/"); !has(top) || rank >= firstOfGit && !in.inRepo {
			continue
		}
		list := ignoreList{dir: filepath.ToSlash(dir), rank: rank}
		for line := range strings.Lines(readSmall(filepath.Join(dir, name))) {
			if rule, ok := parseIgnoreRule(line); ok {
				list.rules = append(list.rules, rule)
			}
		}
		in.lists = append([]ignoreList{list}, in.lists...)
		slices.SortStableFunc(in.lists, func(a, b ignoreList) int { return a.rank - b.rank })
	}
	return in
}

// ignoringAbove returns what holds for a folder by the files above it. It leaves
// out what they ignore by a whole path, which rg before version 15 can miss.
func ignoringAbove(dir string) ignoring {
	parent := filepath.Dir(dir)
	if parent == dir {
		return ignoring{}
	}
	in := ignoringAbove(parent).enter(parent, func(string) bool { return true })
	for i, list := range in.lists {
		in.lists[i].rules = slices.DeleteFunc(list.rules, func(r ignoreRule) bool { return !r.negated && !strings.HasPrefix(r.pattern, "**/") })
	}
	return in
}

// readSmall returns nothing for a file that could keep its reader waiting, or is too large to be a list.
func readSmall(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > 1<<20 {
		return ""
	}
	data, _ := os.ReadFile(path)
	return string(data)
}

// ignored reports whether the ignore files leave the entry out, or else pick it with a negated rule.
func (e entry) ignored() (ignored, picked bool) {
	path := filepath.ToSlash(e.path())
	for _, list := range e.in.ignoring.lists {
		if rel, ok := below(list.dir, path); ok {
			if rule, ok := lastMatch(list.rules, rel, e); ok {
				return !rule.negated, rule.negated
			}
		}
	}
	return false, false
}
