package transcript

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/threadls/threadls/internal/text"
)

// CheckpointTaken records a snapshot of the workspace, or why there is none.
type CheckpointTaken struct {
	Kind       CheckpointKind `json:"kind"`                 // When it was taken.
	SnapshotID string         `json:"snapshotId,omitempty"` // The same for the same content.
	Error      string         `json:"error,omitempty"`      // Why there is no snapshot.
	Name       string         `json:"name,omitempty"`       // Of one that the user asked for.
	Head       string         `json:"head,omitempty"`       // The commit that the repository had checked out.
	Files      int            `json:"files,omitzero"`       // After a turn: how many files it changed.
	UserSaved  []string       `json:"userSaved,omitempty"`  // After a turn: the files that the user saved during it.
	Shared     bool           `json:"shared,omitzero"`      // After a turn: another session worked in the folder meanwhile.
	Overflow
}

// CheckpointKind is the occasion of a checkpoint.
type CheckpointKind string

// The occasions.
const (
	CheckpointBefore CheckpointKind = "before" // Its event's turn.
	CheckpointAfter  CheckpointKind = "after"
	CheckpointNamed  CheckpointKind = "named"
)

// String says what a reader should know of the checkpoint, which is often nothing.
func (c CheckpointTaken) String() string {
	switch {
	case c.Error != "":
		return fmt.Sprintf("There is no checkpoint %s this turn: %s.", c.Kind, c.Error)
	case c.Kind == CheckpointNamed:
		return "Checkpoint: " + c.Name
	case c.Files > 0:
		return "Changed " + text.Count(c.Files, "file") + "."
	}
	return ""
}

// ChangesKept marks hunks as reviewed.
type ChangesKept struct {
	HunkIDs []string `json:"hunkIds"` // From the changes command.
	Overflow
}

// RestoreStarted comes before the first write of a revert, a rewind or the like.
type RestoreStarted struct {
	UndoID  string        `json:"undoId"`            // For the undo command.
	Action  RestoreAction `json:"action"`            // What the user asked for.
	Dir     string        `json:"dir"`               // The folder that is written to.
	From    string        `json:"from,omitempty"`    // Its snapshot until now, unless only the conversation changes.
	To      string        `json:"to,omitempty"`      // Its snapshot from now on.
	Paths   []string      `json:"paths"`             // The files that change.
	HunkIDs []string      `json:"hunkIds,omitempty"` // The hunks that are taken back.
	Undoes  string        `json:"undoes,omitempty"`  // For an undo: the undoId that it was given.
	Rewind  int64         `json:"rewind,omitzero"`   // The seq of the session.rewound that goes with it, or that it undoes.
	Base    string        `json:"base,omitempty"`    // For a worktree: the snapshot of it that counts as brought back.
	Note    string        `json:"note,omitempty"`    // What the agent is told with the next prompt.
	Overflow
}

// RestoreAction is why files are restored.
type RestoreAction string

// The actions.
const (
	ActionRevert        RestoreAction = "revert"
	ActionRewind        RestoreAction = "rewind"
	ActionUndo          RestoreAction = "undo" // If it has a rewind, what that took back stands again.
	ActionApplyWorktree RestoreAction = "applyWorktree"
)

// String says what was done, as in "Reverted changes in a.go".
func (r RestoreStarted) String() string {
	files := text.Count(len(r.Paths), "file")
	if len(r.Paths) > 0 && len(r.Paths) <= 3 {
		files = strings.Join(r.Paths, ", ")
	}
	what := files
	if r.Rewind != 0 && len(r.Paths) == 0 {
		what = "the conversation"
	} else if r.Rewind != 0 {
		what = "the conversation and " + files
	}
	format := map[RestoreAction]string{ActionRevert: "Reverted changes in %s", ActionRewind: "Rewound %s", ActionApplyWorktree: "Brought back changes in %s"}[r.Action]
	return fmt.Sprintf(cmp.Or(format, "Restored %s"), what)
}

// RestoreCompleted closes a restore. Every restore has one, even after a crash.
type RestoreCompleted struct {
	UndoID string `json:"undoId"`          // As in restore.started.
	Error  string `json:"error,omitempty"` // Why only a part was done. An undo takes that part back.
}

// VerificationStarted says that a gate is running.
type VerificationStarted struct {
	Name string `json:"name"` // The gate's.
}

// VerificationCompleted is the result of a gate. It comes before its turn's end.
type VerificationCompleted struct {
	Name       string  `json:"name"`                 // The gate's.
	Status     Verdict `json:"status"`               // What it found.
	Output     string  `json:"output"`               // The start and the end of what it printed.
	Baseline   bool    `json:"baseline,omitzero"`    // It ran before the agent did anything.
	Known      bool    `json:"known,omitzero"`       // It failed before the turn too, so it is not repaired.
	SnapshotID string  `json:"snapshotId,omitempty"` // What it checked.
	Overflow
}

// A Verdict is what a gate found.
type Verdict string

// The verdicts.
const (
	VerdictPassed  Verdict = "passed"
	VerdictFailed  Verdict = "failed"
	VerdictUnknown Verdict = "unknown" // It could not run, was interrupted, or had nothing fresh to go by.
)

// String gives the result on one line.
func (v VerificationCompleted) String() string {
	return fmt.Sprintf("Verification %s: %s", v.Name, v.outcome())
}

func (v VerificationCompleted) outcome() string {
	if v.Baseline {
		return string(v.Status) + " before the turn"
	} else if v.Known {
		return string(v.Status) + ", as it did before the turn"
	}
	return string(v.Status)
}

// AsCall returns the result in the form of a command's, so that it can be drawn like one.
func (v VerificationCompleted) AsCall(callID string) ToolCompleted {
	if v.Status == VerdictPassed {
		return ToolCompleted{CallID: callID, Status: ToolOK}
	}
	return ToolCompleted{CallID: callID, Status: ToolStatus(v.outcome()), Output: v.Output}
}

// A Worktree is a git worktree of a session's own.
type Worktree struct {
	Path   string `json:"path"`   // Its top.
	Origin string `json:"origin"` // The top of the worktree that it was made from.
}

// WorktreeCreated says that the session's cwd is in a worktree of its own.
type WorktreeCreated struct {
	Worktree
	Base string `json:"base"` // Its snapshot at the start.
}

// WorktreePrepared says that the set-up command has succeeded there.
type WorktreePrepared struct{}

// WorktreeRemoved moves the session back to where its worktree was made from.
type WorktreeRemoved struct {
	Cwd string `json:"cwd"` // The workspace from now on.
}

func (CheckpointTaken) EventType() string       { return "checkpoint.taken" }
func (ChangesKept) EventType() string           { return "changes.kept" }
func (RestoreStarted) EventType() string        { return "restore.started" }
func (RestoreCompleted) EventType() string      { return "restore.completed" }
func (VerificationStarted) EventType() string   { return "verification.started" }
func (VerificationCompleted) EventType() string { return "verification.completed" }
func (WorktreeCreated) EventType() string       { return "worktree.created" }
func (WorktreePrepared) EventType() string      { return "worktree.prepared" }
func (WorktreeRemoved) EventType() string       { return "worktree.removed" }
