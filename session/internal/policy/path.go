package policy

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// resolve returns where a write to an absolute path would land. Unlike
// [filepath.EvalSymlinks] it accepts a path, or a link's target, that does not exist yet.
func resolve(path string) string {
	const maxLinks = 64
	volume := filepath.VolumeName(path)
	resolved, rest := volume+string(filepath.Separator), elements(path[len(volume):])
	for links := 0; len(rest) > 0; {
		next := filepath.Join(resolved, rest[0])
		rest = rest[1:]
		target, err := os.Readlink(next)
		if err != nil || links == maxLinks {
			resolved = next
			continue
		}
		links++
		if filepath.IsAbs(target) {
			volume = filepath.VolumeName(target)
			resolved, target = volume+string(filepath.Separator), target[len(volume):]
		}
		rest = append(elements(target), rest...)
	}
	return resolved
}

func elements(path string) []string { return strings.Split(filepath.ToSlash(path), "/") }

// absolute does not clean the path: "link/.." is not where it seems to be.
func (p Policy) absolute(dir, path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return p.Home + path[1:]
	}
	if filepath.IsAbs(path) {
		return path
	}
	return cmp.Or(dir, p.Workspace) + string(filepath.Separator) + path
}

// relative returns the real place of a path in the workspace, if it has one.
func (p Policy) relative(path string) (string, bool) {
	return under(resolve(p.Workspace), resolve(p.absolute("", path)))
}

func under(dir, path string) (string, bool) {
	rel, err := filepath.Rel(dir, path)
	return filepath.ToSlash(rel), err == nil && filepath.IsLocal(rel)
}

func (p Policy) inside(path string) bool {
	_, ok := p.relative(path)
	return ok
}

// guarded tests the path both as it is written and as it resolves, since either may be the link.
func (p Policy) guarded(path string) bool {
	path = p.absolute("", path)
	rel, ok := p.relative(path)
	if !ok {
		rel = resolve(path)
	}
	if written, ok := under(p.Workspace, filepath.Clean(path)); ok {
		rel += "/" + written
	}
	whole := strings.ToLower("/" + strings.Join(elements(rel), "/") + "/")
	return slices.ContainsFunc(p.Guarded, func(name string) bool { return strings.Contains(whole, "/"+strings.ToLower(name)+"/") })
}

func (p Policy) editable(path string) bool { return p.inside(path) && !p.guarded(path) }

// patternFor returns a pattern that matches just the real place of path.
func (p Policy) patternFor(path string) string {
	if rel, ok := p.relative(path); ok {
		return "./" + escapePattern(rel)
	}
	return escapePattern(filepath.ToSlash(resolve(p.absolute("", path))))
}

var escapePattern = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`).Replace

// matches tests the real place of a path, so a link cannot borrow an allow rule.
func (p Policy) matches(pattern, path string) bool {
	return p.match(pattern, resolve(p.Workspace), resolve(p.Home), resolve(p.absolute("", path)))
}

// couldMatch tests the path as it is written too, so a link cannot shed a deny rule.
func (p Policy) couldMatch(pattern, path string) bool {
	if filepath.IsAbs(pattern) && p.matches(filepath.ToSlash(resolve(pattern)), path) {
		return true
	}
	return p.matches(pattern, path) || p.match(pattern, p.Workspace, p.Home, filepath.Clean(p.absolute("", path)))
}

// match follows .gitignore: a pattern covers what lies under a folder that it
// matches, and one with no slash matches at any depth of the workspace.
func (Policy) match(pattern, workspace, home, path string) bool {
	pattern = strings.TrimSuffix(pattern, "/")
	subject, ok := filepath.ToSlash(path), true
	switch {
	case filepath.IsAbs(pattern):
	case strings.HasPrefix(pattern, "~/"):
		pattern = pattern[2:]
		subject, ok = under(home, path)
	case strings.Contains(pattern, "/"):
		pattern = strings.TrimPrefix(pattern, "./")
		subject, ok = under(workspace, path)
	default:
		pattern = "**/" + pattern
		subject, ok = under(workspace, path)
	}
	return ok && (doublestar.MatchUnvalidated(pattern, subject) || doublestar.MatchUnvalidated(pattern+"/**", subject))
}

// candidates returns the files that a word of a command could name.
func (p Policy) candidates(dir, word string) []string {
	const longestPath = 4096
	if len(word) > longestPath {
		return nil
	}
	paths := []string{p.absolute(dir, word)}
	if i := strings.IndexAny(word, "=:"); i >= 0 { // --file=PATH, or git's REV:PATH
		paths = append(paths, p.absolute(dir, word[i+1:]))
	}
	if i := strings.IndexAny(word, "/.~"); i > 1 && word[0] == '-' { // -fPATH
		paths = append(paths, p.absolute(dir, word[2:]), p.absolute(dir, word[i:]))
	}
	return paths
}

// expand adds what a wildcard in the last element of a path matches. One in a
// folder's name could take seconds to follow.
func expand(paths []string) []string {
	const most = 500
	for _, path := range paths {
		if dir, name := filepath.Split(path); strings.ContainsAny(name, "*?[") && !strings.ContainsAny(dir, "*?[") {
			matches, _ := filepath.Glob(path)
			paths = append(paths, matches[:min(len(matches), most)]...)
		}
	}
	return paths
}
