package rollout

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/threadls/threadls/rollout/internal/history"
	"github.com/threadls/threadls/rollout/internal/source"
)

// A Root is a folder or a database in which an agent keeps its history.
type Root struct {
	Agent, Dir string
	Expires    bool // The agent deletes old history, and the user has not said for how long to keep it.
}

// Roots returns those that the agents use in an environment. They need not exist yet.
func Roots(env []string) (roots []Root) {
	for _, format := range formats {
		if format.Roots != nil {
			for _, root := range format.Roots(env) {
				roots = append(roots, Root{format.Agent, root.Dir, root.Expires})
			}
		}
	}
	return roots
}

// A Stamp changes whenever a session does.
type Stamp = source.Stamp

// Stat returns the stamp of a session.
func Stat(path string) (Stamp, error) {
	stamp, err := source.Stat(path, writtenWith(path)...)
	if err != nil && isInDatabase(path) {
		sessions, err := Sessions(filepath.Dir(path))
		if stamp, ok := sessions[path]; ok || err != nil {
			return stamp, err
		}
	}
	return stamp, err
}

func writtenWith(path string) (others []string) {
	for _, format := range formats {
		if format.WrittenWith != nil {
			others = append(others, format.WrittenWith(path)...)
		}
	}
	return others
}

// IsDatabase reports whether a file is a database of many sessions, and so is for [Sessions].
func IsDatabase(path string) bool { return claimant(path) == nil && source.IsDatabase(path) }

// DatabaseStamp returns a stamp that changes whenever any session in a database may have.
func DatabaseStamp(path string) (Stamp, error) {
	return source.Stat(path, path+source.WriteAheadSuffix)
}

// Written returns the path that has changed when a file has, which for SQLite's log is its database.
func Written(file string) string { return strings.TrimSuffix(file, source.WriteAheadSuffix) }

// Sessions returns the stamps of the sessions in a database, by path.
func Sessions(database string) (map[string]Stamp, error) {
	db, format, err := openDatabase(database)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	byID, err := format.Database.List(db)
	sessions := make(map[string]Stamp, len(byID))
	for id, stamp := range byID {
		if path := filepath.Join(database, id); filepath.Dir(path) == filepath.Clean(database) && filepath.Base(path) == id {
			sessions[path] = stamp
		}
	}
	return sessions, err
}

// Find returns the files under dir that may hold a session, judging by name and
// place alone, and the folders in which more may appear. Below dir it follows
// no link to a folder.
func Find(dir string) (files, dirs []string) {
	var walk func(dir string)
	walk = func(dir string) {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return
		}
		dirs = append(dirs, dir)
		has := func(name string) bool {
			_, found := slices.BinarySearchFunc(entries, name, func(e os.DirEntry, name string) int { return strings.Compare(e.Name(), name) })
			return found
		}
		if log := logAmong(dir, entries); log != "" {
			files = append(files, log)
			return
		}
		only := onlyIn(dir)
		for _, e := range entries {
			switch name, path := e.Name(), filepath.Join(dir, e.Name()); {
			case only != "" && name != only:
			case e.IsDir():
				if !isIgnored(name) {
					walk(path)
				}
			case (isCandidate(source.Plain(name)) || claimant(path) != nil) && (name == source.Plain(name) || !has(source.Plain(name))):
				files = append(files, path)
			}
		}
	}
	walk(dir)
	return files, dirs
}

func onlyIn(dir string) (name string) {
	for _, format := range formats {
		if name == "" && format.Only != nil {
			name = format.Only(dir)
		}
	}
	return name
}

// isIgnored reports whether a file or folder of this name never holds sessions.
func isIgnored(name string) bool {
	return name == "node_modules" || name == ".git" || anyFormat(func(f *history.Format) bool { return slices.Contains(f.Ignored, name) })
}

func isCandidate(name string) bool {
	return !isIgnored(name) &&
		(strings.HasSuffix(name, ".jsonl") || anyFormat(func(f *history.Format) bool { return f.MayHoldSession != nil && f.MayHoldSession(name) }))
}

// logOf returns the file to read for a folder that is one session, and any other path as it is.
func logOf(path string) string {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return path
	}
	entries, _ := os.ReadDir(path)
	return cmp.Or(logAmong(path, entries), path)
}

func logAmong(dir string, entries []os.DirEntry) (log string) {
	for _, format := range formats {
		if log == "" && format.LogAmong != nil {
			log = format.LogAmong(dir, entries)
		}
	}
	return log
}

// Companions returns the existing files that reading path uses, other than
// those of other sessions. Copies of them all in the same layout read the same,
// even if each is packed and has ".zst" added to its name.
func Companions(path string) []string {
	path = logOf(path)
	var files []string
	for _, format := range formats {
		if format.Companions == nil {
			continue
		}
		for _, name := range format.Companions(path) {
			if name = source.Existing(name); name != "" && !slices.Contains(files, name) {
				files = append(files, name)
			}
		}
	}
	return files
}

// Aside returns a name beside path under which a copy of that file reads the
// same, but as a session of its own: its id ends in the tag.
func Aside(path, tag string) string {
	endings := filepath.Ext(source.Plain(path)) + path[len(source.Plain(path)):]
	return strings.TrimSuffix(path, endings) + source.AsideMark + tag + endings
}
