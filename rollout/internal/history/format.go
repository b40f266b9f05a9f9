package history

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/threadls/threadls/internal/environ"
	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/transcript"
)

// A Format is one agent's way to keep history: all that finding and reading it needs.
type Format struct {
	Agent   string
	Product string // The agent's name for people.
	Variant string // Tells the formats of one agent apart.
	// New returns a decoder that writes to b.
	New func(b *Builder) Decoder

	// The rest may be nil. A file has the format that claims it, or else the one that matches it.

	// Claims reports whether a file is of this format by its name.
	Claims func(path string) bool
	// Matches reports whether a record near the start of a file is of this format.
	Matches func(record tape.Value) bool
	// Load is set if the agent changes the file in place. Otherwise the file is a log of lines.
	Load func(path string) (Stored, error)
	// Database is set if the sessions are in no files of their own.
	Database *Database

	// Branches returns a cheap test for a session's records, in order. Unless it
	// holds for one of them, reading the session rewinds nothing.
	Branches func() func(record tape.Value) bool
	// Title returns the title that a line gives the session, if any.
	Title func(record tape.Value) Title
	// Name returns a title that is kept outside the file.
	Name func(path, id string) string
	// Remote returns the address of the git remote that a session's first record names, if any.
	Remote func(first tape.Value) string
	// Reading returns what a record says of the agent's usage limits, without its time.
	Reading func(record tape.Value) transcript.Reading

	// These are asked before a file's format is known, and so must answer for the files of any agent.

	// Roots returns where the agent keeps its history, or will.
	Roots func(environ.Env) []Root
	// Only returns the one name in a folder under which sessions may lie, or "" if any may hold some.
	Only func(dir string) string
	// WrittenWith returns the other files of which a change is a change to the session.
	WrittenWith func(path string) []string
	// Ignored are the names of files and folders under a root that never hold sessions.
	Ignored []string
	// MayHoldSession accepts the name of a file that does not end in .jsonl.
	MayHoldSession func(name string) bool
	// LogAmong returns the file to read if a folder with these entries is one session, and otherwise "".
	LogAmong func(dir string, entries []os.DirEntry) string
	// Companions returns the other files that reading a session may use.
	Companions func(path string) []string
	// IsPlainText reports whether a companion is one text, and has no records.
	IsPlainText func(path string) bool
}

// A Root is a folder or a database in which an agent keeps its history.
type Root struct {
	Dir     string
	Expires bool // The agent deletes old history, and the user has not said for how long to keep it.
}

// Folder returns what a variable names, or else the usual folder in the user's home.
// It returns "" if that takes a home and there is none.
func Folder(env environ.Env, variable, usual string) string {
	dir := cmp.Or(env.Get(variable), "~/"+usual)
	if strings.HasPrefix(dir, "~/") && env.Home() == "" {
		return ""
	}
	dir, _ = filepath.Abs(env.Expand("", dir))
	return dir
}

// RootsAt returns the root at a path below dir, or none if dir is "".
func RootsAt(dir string, below ...string) []Root {
	if dir == "" {
		return nil
	}
	return []Root{{Dir: filepath.Join(dir, filepath.Join(below...))}}
}
