package fold

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/project"
	"github.com/threadls/threadls/transcript"
)

func (st *State) workspaceEvent(seq int64, p transcript.Payload) {
	info := &st.Info
	switch p := p.(type) {
	case transcript.CheckpointTaken:
		if p.Files+len(p.UserSaved) > 0 {
			info.ReviewSeq = seq
		}
		if r := &st.Recorded; p.Watched && info.TurnID != "" {
			r.First, r.Last, r.Head = cmp.Or(r.First, p.SnapshotID), p.SnapshotID, p.Head
		}
	case transcript.WorkspaceObserved:
		if r := &st.Recorded; r.First != "" {
			r.Last, r.Head = p.SnapshotID, p.Head
		}
		st.Pinned = append(slices.Clip(st.Pinned), p.Pinned...)
	case transcript.ChangesKept:
		info.ReviewSeq = seq
	case transcript.RestoreStarted:
		st.Restoring = p.UndoID
		if p.Action == transcript.ActionUndo {
			info.Rewinds = slices.DeleteFunc(slices.Clone(info.Rewinds), func(r transcript.Rewind) bool { return r.Seq == p.Rewind })
		}
		for i, b := range st.Bindings {
			st.Bindings[i].Missed = withNote(b.Missed, Note{p.UndoID, p.NoteIfResumed, true}, p.Undoes)
		}
		st.Notes = withNote(st.Notes, Note{p.UndoID, p.Note, true}, p.Undoes)
	case transcript.RestoreCompleted:
		st.Restoring, info.ReviewSeq = "", seq
	case transcript.VerificationCompleted:
		if st.Verified == nil {
			st.Verified = map[string]Verified{}
		}
		if p.Status != transcript.VerdictUnknown {
			st.Verified[p.Name] = Verified{p.SnapshotID, p.Status == transcript.VerdictFailed}
		}
	case transcript.WorktreeCreated:
		if info.Worktree, st.Prepared = &p.Worktree, false; p.Undoes != "" {
			st.moveTo(p.Cwd, seq)
			st.addNote(fmt.Sprint(seq), p.Undoes, "The user has restored your worktree as it was. You work in "+p.Cwd+" again.")
		}
	case transcript.WorktreePrepared:
		st.Prepared = true
	case transcript.WorktreeCommitted:
		info.ReviewSeq = seq
	case transcript.WorktreeRemoved:
		info.Worktree = nil
		st.moveTo(p.Cwd, seq)
		st.addNote(cmp.Or(p.UndoID, fmt.Sprint(seq)), "", p.Note)
	case transcript.WorkspaceMoved:
		st.Project, info.Worktree = project.Rebased(st.Project, p.From, p.To), MovedWorktree(info.Worktree, p)
		if project.Within(info.Cwd, p.From) {
			st.moveTo(project.Rebased(info.Cwd, p.From, p.To), seq)
			st.addNote(fmt.Sprint(seq), "", fmt.Sprintf("The project's folder has been renamed from %s to %s.", p.From, p.To))
		}
	case transcript.CommentAdded:
		st.Comments, info.ReviewSeq = append(slices.Clip(st.Comments), p), seq
	case transcript.CommentsRemoved:
		st.Comments = slices.DeleteFunc(slices.Clone(st.Comments), func(c transcript.CommentAdded) bool { return slices.Contains(p.CommentIDs, c.CommentID) })
		info.ReviewSeq = seq
		st.addNote(fmt.Sprint(seq), "", p.Note)
	}
}

// moveTo changes the workspace. Agents keep a conversation by its folder, so the next is handed it anew.
func (st *State) moveTo(cwd string, seq int64) {
	st.Info.Cwd, st.Info.NativeID, st.Info.ReviewSeq, st.Unbound = cwd, "", seq, true
}

func (st *State) addNote(id, undoes, note string) {
	st.Notes = withNote(st.Notes, Note{UndoID: id, Text: note}, undoes)
}

// withNote has the agent told something, unless that only undoes what it has not been told yet.
func withNote(notes []Note, note Note, undoes string) []Note {
	if rest := slices.DeleteFunc(slices.Clone(notes), func(n Note) bool { return n.UndoID == undoes }); len(rest) < len(notes) {
		return rest
	} else if note.Text != "" {
		return append(rest, note)
	}
	return notes
}

// MovedWorktree returns a worktree, which may be nil, as it is once its origin has moved.
func MovedWorktree(w *transcript.Worktree, moved transcript.WorkspaceMoved) *transcript.Worktree {
	if w == nil {
		return nil
	}
	return &transcript.Worktree{Path: w.Path, Origin: project.Rebased(w.Origin, moved.From, moved.To)}
}

// CutShort words the error of a restore that has written only some of its files.
func CutShort(cause, undoID string) string {
	return fmt.Sprintf("Only some files were restored, because %s. `threadls undo %s` takes that back.", cause, text.ShortID(undoID))
}
