package policy

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/threadls/threadls/transcript"
)

// A glob is a rule's path, tied to a folder. As in .gitignore, it covers all that lies under what it matches.
type glob struct {
	base    string // Absolute and literal, with slashes.
	pattern string // For paths from base. Empty if it is base that is meant.
	name    namePattern
}

// globFor follows .gitignore, where a pattern with no slash matches at any depth of the workspace.
func (p Policy) globFor(pattern, workspace, home string) glob {
	base := workspace
	switch pattern = p.system.native(pattern); {
	case p.system.isAbs(pattern):
		base = filepath.VolumeName(pattern) + "/"
		pattern = pattern[len(base)-1:]
	case pattern == "~" || strings.HasPrefix(pattern, "~/"):
		base, pattern = home, pattern[1:]
	case !strings.Contains(strings.TrimSuffix(pattern, "/"), "/") && strings.Trim(pattern, "./") != "":
		pattern = "**/" + pattern
	}
	g := glob{base: filepath.ToSlash(base)}
	rest := strings.Split(path.Clean("./"+pattern), "/")
	for ; len(rest) > 0 && !isPattern(rest[0]); rest = rest[1:] {
		g.base = path.Join(g.base, rest[0])
	}
	if strings.HasPrefix(filepath.ToSlash(base), "//") && !strings.HasPrefix(g.base, "//") && p.system.is("windows") { // A network share.
		g.base = "/" + g.base
	}
	g.pattern = strings.Join(rest, "/")
	return g
}

func isPattern(s string) bool { return strings.ContainsAny(s, `*?[{\`) }

func (g glob) covers(path string) bool {
	rel, ok := below(g.base, path)
	return ok && (g.pattern == "" || doublestar.MatchUnvalidated(g.pattern, rel) || doublestar.MatchUnvalidated(g.pattern+"/**", rel))
}

// below is [under] for clean paths with slashes. It is quick, and minds letter case on any system.
func below(dir, path string) (string, bool) {
	rest, ok := strings.CutPrefix(path, strings.TrimSuffix(dir, "/"))
	if !ok || dir == "" || rest != "" && rest[0] != '/' {
		return "", false
	}
	if len(rest) <= 1 {
		return ".", true
	}
	return rest[1:], true
}

// A namePattern is the last element of a pattern. It spares a walk nearly all matching of whole paths.
type namePattern struct {
	text    string
	literal bool
}

func lastElement(pattern string) namePattern {
	if open := strings.Index(pattern, "{"); open >= 0 && strings.Contains(pattern[open:], "/") {
		return namePattern{text: "*"}
	}
	name := path.Base(pattern)
	return namePattern{name, !isPattern(name)}
}

func (n namePattern) fits(name string) bool {
	if n.literal {
		return n.text == name
	}
	return doublestar.MatchUnvalidated(n.text, name)
}

// matches tests the real place of a path, so a link cannot borrow an allow rule.
func (p Policy) matches(pattern, path string) bool {
	return p.globFor(pattern, resolve(p.Workspace), resolve(p.Home)).covers(filepath.ToSlash(resolve(p.absolute("", path))))
}

// deniedPaths are the paths that some deny rules cover, in every spelling.
type deniedPaths struct {
	system system
	volume string // The workspace's.
	globs  []glob // Folded.
	rules  []transcript.Rule
}

func (p Policy) deniedPaths(rules []transcript.Rule) deniedPaths {
	d := deniedPaths{system: p.system, volume: filepath.VolumeName(p.Workspace)}
	for _, rule := range rules {
		globs := []glob{p.globFor(rule.Path, p.Workspace, p.Home)}
		if strings.HasPrefix(rule.Path, "/") { // In .gitignore, this would start from the workspace.
			globs = append(globs, p.globFor("."+rule.Path, p.Workspace, p.Home))
		} else if name := strings.TrimSuffix(rule.Path, "/"); !isPattern(name) && !strings.Contains(name, "/") { // It may be a link.
			globs = append(globs, p.globFor("./"+name, p.Workspace, p.Home))
		}
		for _, g := range globs {
			for _, base := range []string{g.base, filepath.ToSlash(resolve(filepath.FromSlash(g.base)))} {
				folded := glob{base: p.system.fold(base), pattern: p.system.foldCase(g.pattern)}
				if folded.name = lastElement(folded.pattern); g.pattern == "" {
					folded.name = namePattern{path.Base(folded.base), true}
				}
				if !slices.Contains(d.globs, folded) {
					d.globs, d.rules = append(d.globs, folded), append(d.rules, rule)
				}
			}
		}
	}
	return d
}

// covers tests an absolute path both as it is written and as it resolves, so a link cannot shed a deny rule.
func (d deniedPaths) covers(path string) (transcript.Rule, bool) {
	spellings := []string{filepath.Clean(path), resolve(path)}
	if d.system.is("windows") {
		if filepath.VolumeName(path) == "" {
			spellings = append(spellings, resolve(d.volume+path))
		}
		if long, err := filepath.EvalSymlinks(path); err == nil { // It undoes the likes of ENV~1.
			spellings = append(spellings, long)
		}
	}
	for _, spelling := range spellings {
		if rule, ok := d.coversAsWritten(spelling); ok {
			return rule, true
		}
	}
	return transcript.Rule{}, false
}

func (d deniedPaths) coversAsWritten(path string) (transcript.Rule, bool) {
	path = d.system.fold(path)
	if i := slices.IndexFunc(d.globs, func(g glob) bool { return g.covers(path) }); i >= 0 {
		return d.rules[i], true
	}
	return transcript.Rule{}, false
}

// mayName reports whether something of that name could be covered, in a folder that is not.
func (d deniedPaths) mayName(name string) bool {
	name = d.system.foldCase(name)
	return slices.ContainsFunc(d.globs, func(g glob) bool { return g.name.fits(name) })
}

// mayLieIn reports whether something in a folder could be covered.
func (d deniedPaths) mayLieIn(dir string) bool {
	dir = d.system.fold(dir)
	return slices.ContainsFunc(d.globs, func(g glob) bool {
		_, within := below(g.base, dir)
		_, above := below(dir, g.base)
		return within || above
	})
}
