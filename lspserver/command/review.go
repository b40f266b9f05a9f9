package command

import "github.com/threadls/threadls/session"

// ChangesArgs are the arguments of [Changes].
type ChangesArgs struct {
	Target
	TurnID string `json:"turnId,omitempty"` // Only this turn's. Its start or its end is enough.
}

// OriginalArgs are the arguments of [Original].
type OriginalArgs struct {
	ChangesArgs
	Path string `json:"path"` // From changes.
}

// OriginalResult is the result of [Original].
type OriginalResult struct {
	Text string `json:"text"`           // Empty if the file was added.
	Data []byte `json:"data,omitempty"` // In its place, content that is not UTF-8.
}

// KeepArgs are the arguments of [Keep].
type KeepArgs struct {
	Target
	session.Selection
}

// KeepResult is the result of [Keep].
type KeepResult struct {
	Hunks int `json:"hunks"` // How many were marked.
}

// RevertArgs are the arguments of [Revert].
type RevertArgs struct {
	Target
	session.Selection
	Include []string `json:"include,omitempty"` // As for rewind.
}

// RewindArgs are the arguments of [Rewind].
type RewindArgs struct {
	Target
	session.Rewind
}

// UndoArgs are the arguments of [Undo].
type UndoArgs struct {
	Target
	UndoID  string   `json:"undoId"`            // From the command that is to be undone. Its start or its end is enough.
	Include []string `json:"include,omitempty"` // As for rewind.
}

// CheckpointArgs are the arguments of [Checkpoint].
type CheckpointArgs struct {
	Target
	Name string `json:"name,omitempty"` // By default the time.
}

// DiagnosticsArgs are the arguments of [Diagnostics].
type DiagnosticsArgs struct {
	Files []session.Diagnostics `json:"files"` // Those whose diagnostics have just been published.
}

// ApplyWorktreeArgs are the arguments of [ApplyWorktree].
type ApplyWorktreeArgs struct {
	Target
	Include []string `json:"include,omitempty"` // Files for which the worktree's version wins a conflict.
}

// DiscardWorktreeArgs are the arguments of [DiscardWorktree].
type DiscardWorktreeArgs struct {
	Target
	Confirm bool `json:"confirm,omitzero"` // Without it, the command is refused, and the error's data.loss says what would be lost.
}
