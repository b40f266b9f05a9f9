package wire

import (
	"time"

	"github.com/threadls/threadls/transcript"
)

// InArchive turns a list, a search or a report to the archive.
type InArchive struct {
	Archive bool   `json:"archive,omitzero"`  // Ask the archive, and not this machine. Only the user can. A project is then known by its remote, which may be given as cwd.
	Machine string `json:"machine,omitempty"` // In the archive: only what this machine has pushed.
	User    string `json:"user,omitempty"`    // In the archive: only what this role has pushed.
}

// Pushed says what a push has sent.
type Pushed struct {
	Sessions int       `json:"sessions"` // How many had something new.
	Events   int64     `json:"events"`   // How many events those were.
	Redacted int       `json:"redacted"` // How many secrets were left out of them.
	Skipped  []Skipped `json:"skipped"`  // The sessions that could not be read, by id.
	Summary  string    `json:"summary"`  // The same in a sentence, and a line for each thing that was left out.
}

// PushOptions add to what a push sends.
type PushOptions struct {
	Earlier string `json:"earlier,omitempty"` // A project, by its remote or its folder, whose sessions are sent even if they are older than its clone. For a renamed project, its old remote.
}

// PullOptions name a session of the archive. Of several with one id, the latest that another machine has pushed is meant.
type PullOptions struct {
	SessionID string `json:"sessionId,omitempty"` // Its id, or the start or the end of that.
	Key       int64  `json:"key,omitzero"`        // Instead, the key that a list or a hit has given.
	Machine   string `json:"machine,omitempty"`   // Only as this machine has pushed it.
	User      string `json:"user,omitempty"`      // Only as this role has pushed it.
	Cwd       string `json:"cwd,omitempty"`       // Its workspace here. By default a clone of its project: the client's workspace, or one in which you have a session.
}

// Pulled is the session that stands here for one of the archive.
type Pulled struct {
	Session transcript.Session `json:"session"`          // It has the same id, unless another session here has that.
	WasHere bool               `json:"wasHere,omitzero"` // Nothing was copied.
	Summary string             `json:"summary"`          // The same in a sentence or two.
}

// Removed says what a removal from the archive has deleted.
type Removed struct {
	SessionID string `json:"sessionId"` // The whole id, which will not be pushed again.
	Sessions  int    `json:"sessions"`  // How many were deleted, counting subagents and each machine's.
	Summary   string `json:"summary"`   // The same in a sentence.
}

// ArchiveStatus is how this machine stands with the archive.
type ArchiveStatus struct {
	User     string            `json:"user"`              // The role that the URL logs in as.
	Machine  string            `json:"machine"`           // The name under which this machine pushes.
	Projects []ArchivedProject `json:"projects"`          // Those that the configuration names.
	AutoPush bool              `json:"autoPush"`          // The daemon pushes after each turn.
	Redact   bool              `json:"redact"`            // Secrets are left out.
	Failure  string            `json:"failure,omitempty"` // Why the daemon's last push has failed, unless one has succeeded since.
	FailedAt time.Time         `json:"failedAt,omitzero"` // When that was.
	Lines    []string          `json:"lines"`             // All of this in words.
}

// An ArchivedProject is one whose sessions are pushed.
type ArchivedProject struct {
	Project    string `json:"project"`             // Its remote.
	Private    bool   `json:"private"`             // Only you can read your sessions of it, since this machine or another of yours says so.
	Sessions   int    `json:"sessions"`            // How many this machine has pushed.
	Unredacted int    `json:"unredacted,omitzero"` // How many of those went with redaction off, and have not been replaced.
}
