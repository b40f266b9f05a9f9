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
	Files      int            `json:"files,omitzero"`       // After a turn: how many files the agent changed.
	UserSaved  []string       `json:"userSaved,omitempty"`  // After a turn: the files that only someone else changed during it.
	Watched    bool           `json:"watched,omitzero"`     // Before a turn: workspace.observed events say which changes are the agent's. Otherwise all are, but for userSaved.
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

// WorkspaceObserved records a snapshot during a turn, and who made the changes since the last one.
// A change that it does not give to a call is not the agent's.
type WorkspaceObserved struct {
	SnapshotID string     `json:"snapshotId"`        // As in checkpoint.taken.
	Head       string     `json:"head,omitempty"`    // Likewise.
	Edits      []FileEdit `json:"edits,omitempty"`   // The files that edit calls changed.
	CallID     string     `json:"callId,omitempty"`  // A command that was running. It accounts for the remaining changes, but for others.
	Others     []string   `json:"others,omitempty"`  // The files that an editor or another session wrote meanwhile.
	Ignored    []string   `json:"ignored,omitempty"` // Files that the command rewrote, and of which there is no copy.
	Pinned     []string   `json:"pinned,omitempty"`  // Ignored or oversized files that an edit named. Snapshots hold them from now on.
	Overflow
}

// A FileEdit says which call changed a file.
type FileEdit struct {
	Path   string `json:"path"`   // Relative to the workspace.
	CallID string `json:"callId"` // As in tool.started.
}

// Lines names lines of a file by where they came from. Its lists hold pairs of a first line and one
// past the last. The line 0 stands for the file itself, with its permissions.
type Lines struct {
	Path    string `json:"path"`              // Relative to the workspace.
	Step    int64  `json:"step"`              // The seq of the snapshot that first had the change, or 0 for this event's. Negated for a restore's own.
	Added   []int  `json:"added,omitempty"`   // By their numbers in that snapshot.
	Removed []int  `json:"removed,omitempty"` // By their numbers in the one before.
}

// ChangesKept marks hunks as reviewed.
type ChangesKept struct {
	HunkIDs []string `json:"hunkIds"`          // From the changes command.
	Lines   []Lines  `json:"lines,omitempty"`  // The lines of those hunks.
	Client  string   `json:"client,omitempty"` // The program or the paired device in which the user did it.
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
	Lines   []Lines       `json:"lines,omitempty"`   // The lines whose change is taken back, or made again.
	Undoes  string        `json:"undoes,omitempty"`  // For an undo: the undoId that it was given.
	Rewind  int64         `json:"rewind,omitzero"`   // The seq of the session.rewound that goes with it, or that it undoes.
	Base    string        `json:"base,omitempty"`    // For a worktree: the snapshot of it that counts as brought back.
	Note    string        `json:"note,omitempty"`    // What the agent is told with the next prompt.
	Client  string        `json:"client,omitempty"`  // The program or the paired device in which the user asked for it.

	NoteIfResumed string `json:"noteIfResumed,omitempty"` // What an agent is told if its own program resumes the conversation as it was before this rewind or undo.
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
	ActionSendBack      RestoreAction = "sendBack" // A worktree gets the conflicts of an apply, for its agent to resolve.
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
	format := map[RestoreAction]string{ActionRevert: "Reverted changes in %s", ActionRewind: "Rewound %s", ActionApplyWorktree: "Brought back changes in %s", ActionSendBack: "Sent back the conflicts in %s"}[r.Action]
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

// VerificationCompleted is the result of a gate. It comes before its turn's end, unless the verify command ran it.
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
	return fmt.Sprintf("Verification %s: %s", v.Name, v.Outcome())
}

// Outcome is String without the name.
func (v VerificationCompleted) Outcome() string {
	if v.Baseline {
		return string(v.Status) + " before the turn"
	} else if v.Known {
		return string(v.Status) + ", as it did before the turn"
	}
	return string(v.Status)
}

func (CheckpointTaken) EventType() string { return "checkpoint.taken" }

func (WorkspaceObserved) EventType() string { return "workspace.observed" }

func (ChangesKept) EventType() string { return "changes.kept" }

func (RestoreStarted) EventType() string { return "restore.started" }

func (RestoreCompleted) EventType() string { return "restore.completed" }

func (VerificationStarted) EventType() string { return "verification.started" }

func (VerificationCompleted) EventType() string { return "verification.completed" }
