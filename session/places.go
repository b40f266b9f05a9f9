package session

import (
	"cmp"
	"slices"

	"github.com/threadls/threadls/session/internal/project"
	"github.com/threadls/threadls/session/internal/workspace"
	"github.com/threadls/threadls/transcript"
)

// This file is the part of a timeline that follows a session from folder to folder.

// A place is a folder, with what the session has done there.
type place struct {
	cwd     string
	history workspace.History

	worktree  *transcript.Worktree
	start     string    // The worktree's first base.
	firstHead string    // The commit at which work began there.
	base      string    // The worktree's snapshot, as far as that has been brought back.
	applies   []applied // Those that were completed.
	landed    bool      // Some of its work has gone to the project.
	removal   transcript.WorktreeRemoved
	restores  []transcript.RestoreStarted // Those that went with it.
}

type applied struct {
	from, to, base string
	except         []string // The files that have been sent back since.
}

func (tl *timeline) here() *place { return &tl.places[tl.at] }

// rebase notes how much of the worktree counts as brought back after a restore.
func (tl *timeline) rebase(r transcript.RestoreStarted) {
	here := tl.here()
	switch {
	case r.Base == "":
		return
	case r.Action == transcript.ActionApplyWorktree:
		here.applies, here.landed = append(slices.Clip(here.applies), applied{r.From, r.To, here.base, nil}), true
	case r.Action == transcript.ActionSendBack:
		here.applies = slices.Clone(here.applies)
		for i, a := range here.applies {
			here.applies[i].except = slices.Concat(a.except, r.Paths)
		}
	}
	tl.bases[r.UndoID], here.base = here.base, r.Base
}

// actionDiscard lets a discard stand among the restores, where it can be undone.
const actionDiscard transcript.RestoreAction = "discard"

// move takes in the events that say where the session works.
func (tl *timeline) move(event transcript.Payload) {
	here := tl.here()
	enter := func(cwd string) { tl.places, tl.at = append(tl.places, place{cwd: cwd}), len(tl.places) }
	switch p := event.(type) {
	case transcript.SessionForked: // What another session did to the workspace is not this one's to undo.
		history, head, same := here.history, here.firstHead, p.Copied || p.Cwd == here.cwd
		if clear(tl.places); same {
			*here = place{cwd: p.Cwd, history: history, firstHead: head}
		} else {
			enter(p.Cwd)
		}
		tl.restores = nil
	case transcript.SessionImported: // A file must not say where to write.
		cwd := here.cwd
		clear(tl.places)
		enter(cwd)
		tl.restores = nil
	case transcript.WorktreeCreated:
		if i := slices.IndexFunc(tl.places, func(at place) bool { return at.removal.UndoID == p.Undoes }); p.Undoes != "" && i >= 0 {
			tl.at, tl.undone[p.Undoes] = i, true
			tl.restores = slices.Concat(tl.here().restores, slices.DeleteFunc(slices.Clone(tl.restores), func(r transcript.RestoreStarted) bool { return r.Action == actionDiscard }))
			slices.SortStableFunc(tl.restores, func(a, b transcript.RestoreStarted) int { return cmp.Compare(a.UndoID, b.UndoID) })
		}
		here = tl.here()
		here.worktree, here.start, here.base = &p.Worktree, cmp.Or(here.start, p.Base), p.Base
	case transcript.WorktreeCommitted:
		here.landed = true
	case transcript.WorktreeRemoved: // What was done to its origin can still be undone.
		inOrigin := func(r transcript.RestoreStarted) bool { return project.Within(p.Cwd, r.Dir) }
		here.removal, here.restores = p, slices.DeleteFunc(slices.Clone(tl.restores), inOrigin)
		if tl.restores = slices.DeleteFunc(slices.Clone(tl.restores), func(r transcript.RestoreStarted) bool { return !inOrigin(r) }); p.UndoID != "" {
			tl.restores = append(tl.restores, transcript.RestoreStarted{UndoID: p.UndoID, Action: actionDiscard})
		}
		enter(p.Cwd)
	case transcript.WorkspaceMoved:
		for i, at := range tl.places {
			tl.places[i].cwd, tl.places[i].worktree = project.Rebased(at.cwd, p.From, p.To), movedWorktree(at.worktree, p)
		}
		for i, r := range tl.restores {
			tl.restores[i].Dir = project.Rebased(r.Dir, p.From, p.To)
		}
	}
}
