package policy

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/threadls/threadls/session/internal/shell"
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
	return p.join(dir, path)
}

// join is absolute for a path in which ~ is only a name.
func (p Policy) join(dir, path string) string {
	if p.system.isAbs(path) {
		return p.system.native(path)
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
	return ok && shell.Known(path)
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
	whole := strings.ToLower(p.system.fold("/" + strings.Join(elements(rel), "/") + "/"))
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

// candidates returns the files that a word of a command could name.
func (p Policy) candidates(dir, word string) []string {
	const longestPath = 4096
	if len(word) > longestPath {
		return nil
	}
	paths := slices.Compact([]string{p.absolute(dir, word), p.join(dir, word)})
	if i := strings.IndexAny(word, "=:"); i >= 0 && !p.system.isAbs(word) { // --file=PATH, or git's REV:PATH
		paths = append(paths, p.absolute(dir, word[i+1:]))
	}
	if len(word) > 2 && word[0] == '-' && word[1] != '-' { // -fPATH
		paths = append(paths, p.absolute(dir, word[2:]))
	}
	if i := strings.IndexAny(word, "/.~"); i > 1 && word[0] == '-' && !strings.Contains(word[:i], "=") { // -xfPATH
		paths = append(paths, p.absolute(dir, word[i:]))
	}
	if _, file, ok := strings.Cut(word, "@"); ok && (word[0] == '@' || strings.Contains(word, "=@")) { // As curl takes it.
		paths = append(paths, p.absolute(dir, file))
	}
	return paths
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
