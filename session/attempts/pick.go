package attempts

import (
	"context"
	"fmt"
	"slices"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/wire"
)

// Pick applies an attempt, and words the offer to discard the rest.
func (g *Group) Pick(ctx context.Context, number int, how wire.Apply) (picked wire.Picked, err error) {
	a, err := g.attempt(number)
	if err != nil {
		return picked, err
	}
	g.deciding.Lock()
	defer g.deciding.Unlock()
	if err = g.survey(ctx, nil); err == nil {
		err = g.checkPick(a, how.Branch != "")
	}
	if err != nil {
		return picked, err
	}
	picked.SessionID = a.ID()
	if picked.Restored, err = a.ApplyWorktree(ctx, how); err != nil || how.DryRun || picked.TurnID != "" || picked.Marked != nil {
		return picked, err
	}
	if rest := g.rest(number); rest != nil {
		picked.Offer = "Discard " + labels(rest) + "? " + loss(rest)
	}
	return picked, nil
}

// checkPick needs a survey. A branch leaves the project's files alone, so any number of attempts can have one.
func (g *Group) checkPick(a *attempt, toBranch bool) error {
	switch {
	case a.info.Worktree == nil:
		return fault.New(fault.Conflict, "%s has been discarded; `threadls undo --session %s` restores it", a, text.ShortID(a.ID()))
	case a.busy():
		return fault.New(fault.Conflict, "%s is still at work; wait for it, or stop it first", a)
	case a.work.err != nil:
		return fault.New(fault.Conflict, "%s cannot be picked: %w", a, a.work.err)
	case len(a.work.files) == 0:
		return fault.New(fault.Conflict, "%s has changed no file, so there is nothing to apply", a)
	}
	for _, other := range g.attempts {
		if other.work.undoID != "" && a.work.undoID == "" && !toBranch {
			return fault.New(fault.Conflict, "%s is applied already. `threadls undo %s --session %s` takes it back, and `threadls worktree apply %s` adds this one to it",
				other, text.ShortID(other.work.undoID), text.ShortID(other.ID()), text.ShortID(a.ID()))
		}
	}
	return nil
}

// rest returns the attempts that a discard would take. It needs a survey.
func (g *Group) rest(keep int) (rest []*attempt) {
	for _, a := range g.attempts {
		if a.number() != keep && a.info.Worktree != nil && !a.row().isApplied() {
			rest = append(rest, a)
		}
	}
	return rest
}

func loss(rest []*attempt) string {
	words := "An undo restores a discarded worktree, with its ignored and oversized files."
	if busy := slices.DeleteFunc(slices.Clone(rest), func(a *attempt) bool { return !a.busy() }); len(busy) > 0 {
		return fmt.Sprintf("That stops %s, still at work. %s", labels(busy), words)
	}
	return words
}

// Discard stops the attempts that are not applied, except the one with the number keep, and discards
// their worktrees. Without confirm, it only says what would be lost.
func (g *Group) Discard(ctx context.Context, keep int, confirm bool) (d wire.DiscardedAttempts, err error) {
	if _, err := g.attempt(keep); err != nil && keep != 0 {
		return d, err
	}
	g.deciding.Lock()
	defer g.deciding.Unlock()
	if err := g.survey(ctx, nil); err != nil {
		return d, err
	}
	rest := g.rest(keep)
	if rest != nil && !confirm {
		return d, fault.Unconfirmed("This discards " + labels(rest) + ". " + loss(rest))
	}
	for _, a := range rest { // They end side by side.
		a.Stop()
	}
	var gone []*attempt
	for _, a := range rest {
		<-a.Stop()
		if undoID, err := a.DiscardWorktree(ctx, true); err != nil {
			d.Warnings = append(d.Warnings, fmt.Sprintf("Could not discard %s: %v", a, err))
		} else {
			gone, d.Discarded = append(gone, a), append(d.Discarded, wire.DiscardedAttempt{Label: a.label(), SessionID: a.ID(), UndoID: undoID})
		}
	}
	if d.Summary = "Nothing was discarded."; gone != nil {
		d.Summary = "Discarded " + labels(gone) + "."
	}
	return d, nil
}
