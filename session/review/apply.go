package review

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/project"
	"github.com/threadls/threadls/session/internal/snapshot"
	"github.com/threadls/threadls/session/internal/weave"
	"github.com/threadls/threadls/session/internal/workspace"
	"github.com/threadls/threadls/session/wire"
	"github.com/threadls/threadls/transcript"
)

// A worktreeInspection is a review of a worktree's origin, in which taking back is bringing the worktree's changes there.
type worktreeInspection struct {
	*inspection
	transcript.Worktree
	latest snapshot.ID // The worktree now.
	base   snapshot.ID // The worktree without the changes that its origin lacks.
}

func (s *Session) inspectWorktree(ctx context.Context, at workspace.Folder, w transcript.Worktree, f func(worktreeInspection) error) error {
	tl, err := s.Timeline()
	if err != nil {
		return err
	} else if project.IsGone(w.Origin) {
		return fault.New(fault.Conflict, "the project %s is gone; if you have moved it, run this in its new folder", w.Origin)
	}
	return s.inspect(context.WithoutCancel(ctx), at, tl, w.Origin, func(in *inspection) error {
		base, err := at.WorktreeBase(in.vault, w, tl.Here(), in.now)
		if err != nil {
			return err
		}
		latest, err := in.vault.Take(w.Path)
		if err == nil {
			err = in.compareTrees(latest, base)
		}
		if err != nil {
			return err
		}
		return f(worktreeInspection{in, w, latest, base})
	})
}

// ApplyWorktree makes the changes of the session's worktree in the one that it
// came from: all of them, or if any would harm work there, none.
func (s *Session) ApplyWorktree(ctx context.Context, a wire.Apply) (wire.Restored, error) {
	switch {
	case !slices.Contains([]wire.OnConflict{"", wire.ConflictMarkers, wire.ConflictSendBack}, a.OnConflict):
		return wire.Restored{}, fault.New(fault.InvalidInput, "onConflict must be markers or sendBack, not %q", a.OnConflict)
	case a.Branch != "" && (a.OnConflict != "" || a.Include != nil || a.DryRun):
		return wire.Restored{}, fault.New(fault.InvalidInput, "a new branch has no conflicts, so no other option goes with it")
	case a.OnConflict == wire.ConflictSendBack && !a.DryRun: // A fork could not resolve conflicts in this worktree.
		if err := s.CheckUnheld(s.caller); err != nil {
			return wire.Restored{}, err
		}
	}
	r, err := s.apply(ctx, a)
	if err != nil || a.DryRun || r.event.Action != transcript.ActionSendBack {
		return r.Restored, err
	}
	turn, err := s.Prompt(s.caller, wire.Prompt{
		Text:   "Resolve the conflicts between your changes and those made in the project meanwhile.",
		Quoted: "These files now have both, with git's conflict markers. Keep what each side meant, and remove the markers:\n" + strings.Join(r.event.Paths, "\n"),
	})
	r.TurnID = turn.TurnID
	return r.Restored, err
}

func (s *Session) apply(ctx context.Context, a wire.Apply) (*restoration, error) {
	r := &restoration{event: transcript.RestoreStarted{Action: transcript.ActionApplyWorktree}}
	release, err := s.Occupy(s.caller, false)
	if err != nil {
		return r, err
	}
	defer release()
	w := s.Worktree()
	if w == nil {
		return r, errNoWorktree
	}
	at, err := s.folder()
	if err != nil {
		return r, err
	}
	return r, s.inspectWorktree(ctx, at, *w, func(in worktreeInspection) error {
		if names := s.stayingBehind(in); names != "" {
			in.warn("These are ignored or too large, and stay in the worktree: %s", names)
		}
		if a.Branch != "" {
			return s.commitToBranch(ctx, in, r, a.Branch)
		}
		choices, marked, err := in.settle(a)
		if err == nil {
			err = in.prepare(r, choices, a.Include, true)
		}
		switch {
		case err != nil:
			return err
		case a.DryRun:
			r.result(true)
			return nil
		case r.Skipped != nil:
			return errNotApplied(r.Skipped, in.Origin, a.OnConflict)
		case a.OnConflict == wire.ConflictSendBack && marked != nil:
			return s.sendBack(in, r, marked)
		}
		if r.event.Base = in.latest.String(); in.vault.Keep(s.ID(), in.latest) != nil {
			r.event.Base = ""
		}
		err = s.carryOut(in.inspection, r)
		if r.result(false); marked != nil {
			r.Marked = pathsOf(marked)
			r.Summary += " Resolve the conflict markers in " + text.Line(strings.Join(r.Marked, ", "), 300) + "."
		}
		return err
	})
}

func pathsOf(choices []weave.Choice) (paths []string) {
	for _, c := range choices {
		paths = append(paths, c.File.Path)
	}
	return paths
}

func errNotApplied(skipped []wire.SkippedFile, origin string, tried wire.OnConflict) error {
	first, wayOn := skipped[0], ""
	switch {
	case first.CanChoose && tried == "":
		wayOn = ". Take conflict markers, send the conflicts back to the agent, or let the worktree's version win"
	case first.CanChoose:
		wayOn = ". Only a text file that both sides still have can get markers. Make the two agree, or let the worktree's version win"
	}
	return fault.New(fault.Conflict, "nothing was brought back, because of %s in %s, such as %s: %s%s", text.Count(len(skipped), "file"), origin, first.Path, first.Reason, wayOn)
}

// settle chooses all changes, and if that is wanted merges with markers those that conflict.
func (in worktreeInspection) settle(a wire.Apply) (choices, marked []weave.Choice, err error) {
	included, err := in.named(a.Include)
	for _, c := range in.everything() {
		if ok := false; err == nil && a.OnConflict != "" && !included[c.File] && c.Conflicts() {
			if c, ok, err = in.Marked(c, "project", "worktree"); ok {
				marked = append(marked, c)
			}
		}
		choices = append(choices, c)
	}
	return choices, marked, err
}

// sendBack merges the origin's side of some conflicts into the worktree, which from then on counts as built on that.
func (s *Session) sendBack(in worktreeInspection, r *restoration, marked []weave.Choice) error {
	theirs, merges := map[string]snapshot.Entry{}, map[string]snapshot.Entry{}
	*r = restoration{event: transcript.RestoreStarted{Action: transcript.ActionSendBack, From: in.latest.String(), Paths: pathsOf(marked)}}
	for _, c := range marked {
		path := c.File.Path
		if _, unsaved := s.library.Editors.Unsaved(filepath.Join(in.Path, path)); unsaved {
			return fault.New(fault.Conflict, "nothing was sent back, because the worktree's %s has unsaved changes in an editor", path)
		}
		theirs[path], merges[path] = c.Versions()
		r.Files = append(r.Files, wire.RestoredFile{Path: path, Status: wire.FileModified})
	}
	base, err := in.vault.With(in.base, theirs)
	if err == nil {
		err = in.vault.Keep(s.ID(), base)
	}
	if err == nil {
		r.plan.Tree, err = in.vault.With(in.latest, merges)
	}
	if err != nil {
		return err
	}
	restore, err := in.vault.Prepare(in.Path, in.latest, r.plan.Tree)
	if r.restore, r.event.To, r.event.Base = &restore, r.plan.Tree.String(), base.String(); err == nil {
		err = s.carryOut(&inspection{vault: in.vault, dir: in.Path, now: in.latest}, r)
	}
	r.result(false)
	return err
}
