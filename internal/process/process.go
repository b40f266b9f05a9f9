// Package process asks the system about processes: what each descends from, and
// which is at the other end of a connection.
package process

import (
	"bytes"
	"errors"

	"github.com/threadls/threadls/internal/environ"
)

// An Identity tells a process from a later one that reuses its id.
type Identity struct {
	PID     int
	Started int64 // In a unit of the system's, so only for comparing.
}

// Lives reports whether the process still runs.
func (id Identity) Lives() bool {
	p, err := Lookup(id.PID)
	return err == nil && p.Identity == id
}

// Info describes a live process.
type Info struct {
	Identity
	Parent  int
	Session int    // The id of the process that began its session. Windows has none.
	Name    string // The start of its program's name.
	Tag     string // The [environ.AgentTag] with which it was started, if the system shows that.
}

var (
	// ErrElsewhere says that a peer lives outside our namespace of processes, in which all our descendants are.
	ErrElsewhere = errors.New("the process is in another container")

	errGone = errors.New("the process has ended")
)

// tagIn returns the last tag among some variables, each ended by a NUL.
func tagIn(variables []byte) (tag string) {
	for variable := range bytes.SplitSeq(variables, []byte{0}) {
		if value, ok := bytes.CutPrefix(variable, []byte(environ.AgentTag+"=")); ok {
			tag = string(value)
		}
	}
	return tag
}
