package workspace

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/fold"
	"github.com/threadls/threadls/session/internal/project"
	"github.com/threadls/threadls/session/internal/snapshot"
	"github.com/threadls/threadls/session/internal/weave"
	"github.com/threadls/threadls/transcript"
)

// A Recording follows the changes to a folder from a turn's first checkpoint to its second.
type Recording struct {
	// First is the checkpoint at its start.
	First Checkpoint

	folder  Folder
	tracker *Tracker
	took    time.Duration // What the first checkpoint has taken.
	watch   *weave.Watch  // Nil if the first checkpoint has failed.
	above   []*Recording  // Those of the turns that wait for this one, in the same folder.

	shared atomic.Bool // Another session has worked there meanwhile.
	closed atomic.Bool // The second checkpoint has been begun.
	due    atomic.Bool // An observation is waiting for the vault.

	// The session's lock guards these.
	sealed    bool                 // The last observation has been begun.
	meanwhile []func(*weave.Watch) // The starts and ends of calls since it was closed.
}

// slowSnapshot is longer than a snapshot takes in all but the largest or slowest folders.
const slowSnapshot = 10 * time.Second

// Record takes a first checkpoint, for which a turn waits long, since without one nothing can be taken back.
// The recording has no effect until [Tracker.Follow]. The lock must not be held.
func (t *Tracker) Record(ctx context.Context, folder Folder) *Recording {
	t.lock.Lock()
	pinned, agentAtWork := t.journal.State.Pinned, t.following != nil
	t.lock.UnlockUnchanged()
	if agentAtWork { // A late snapshot would pass its changes off as the files before the turn.
		folder.Config.Checkpoints.Timeout.Duration = folder.limit(slowSnapshot)
	} else {
		defer time.AfterFunc(slowSnapshot, t.explainWait).Stop()
	}
	began := time.Now()
	r := &Recording{First: folder.Checkpoint(ctx, transcript.CheckpointBefore, pinned), folder: folder, tracker: t}
	r.took = time.Since(began)
	if r.First.Watched = r.First.Error == ""; r.First.Watched {
		r.watch = weave.NewWatch(folder.Dir(), folder.SessionID, &folder.Outsiders, r.First.taken, began, r.First.Head)
	}
	return r
}

func (t *Tracker) explainWait() {
	t.lock.Lock()
	defer t.lock.Unlock()
	t.journal.Notify("The turn waits for a snapshot of the files, so that its changes can be taken back. Large generated folders belong in .gitignore.")
}

// Resume is [Tracker.Record] for a turn that an earlier daemon was recording. It returns nil if that had no checkpoint, or has lost it.
func (t *Tracker) Resume(ctx context.Context, folder Folder, st fold.State) *Recording {
	last, ok := snapshot.ParseID(st.Recorded.Last)
	if !ok {
		return nil
	}
	r := &Recording{folder: folder, tracker: t}
	r.First.SnapshotID = st.Recorded.First
	r.watch = weave.NewWatch(folder.Dir(), folder.SessionID, &folder.Outsiders, snapshot.Taken{Tree: last, Pinned: st.Pinned}, st.Recorded.At, st.Recorded.Head)
	err := folder.WithVault(ctx, folder.limit(slowSnapshot), func(v *snapshot.Vault) error {
		earlier, err := ChangedFiles(v, st.Recorded.First, last)
		r.watch.Credit(earlier)
		return err
	})
	if err != nil {
		return nil
	}
	return r
}

// Postpone has calls wait for [Tracker.Follow] before they write, when an agent is at work before its turn's first checkpoint.
func (t *Tracker) Postpone() { t.following = make(chan struct{}) }

// Follow has the session's calls count in a recording. It takes nil if there will be none.
func (t *Tracker) Follow(r *Recording) {
	if t.following != nil {
		close(t.following)
	}
	if t.recording, t.following = r, nil; r == nil {
		return
	}
	for _, w := range t.writers {
		if w.stop != nil && r.watch != nil { // It runs in the background, or the agent has not waited.
			r.watch.Begin(w.Claim)
		}
	}
	t.service.mu.Lock()
	defer t.service.mu.Unlock()
	for other := range t.service.recordings {
		overlaps := project.Within(other.folder.Dir(), r.folder.Dir()) || project.Within(r.folder.Dir(), other.folder.Dir())
		switch waits := slices.Contains(t.ancestors, other.folder.SessionID); {
		case overlaps && waits && other.watch != nil: // What this session changes is that one's too.
			r.above = append(r.above, other)
		case overlaps && !waits && !other.closed.Load():
			r.warnOf(other)
			other.warnOf(r)
		}
	}
	t.service.recordings[r] = struct{}{}
}

// warnOf tells a session, once in a turn, that another works in its folder. It does not wait for the session's lock.
func (r *Recording) warnOf(other *Recording) {
	if t := r.tracker; !r.shared.Swap(true) {
		t.service.chores.Go(func() {
			t.lock.Lock()
			defer t.lock.Unlock()
			if t.recording == r {
				t.journal.Notify(fmt.Sprintf("Session %s is working in this folder too, so what their commands change at the same time cannot be told apart. A worktree keeps a session's changes apart.", text.ShortID(other.folder.SessionID)))
			}
		})
	}
}

// Close ends the recording of changes, and returns the work that takes the second checkpoint, which must be done without the lock.
// If the first checkpoint has failed, that work takes none, and its result has no Kind.
func (t *Tracker) Close() (take func() Checkpoint) {
	r, touched := t.recording, t.touched
	r.closed.Store(true)
	return func() Checkpoint {
		if r.watch == nil {
			return Checkpoint{touched: touched}
		}
		c := r.observe(context.Background(), true)
		for _, path := range slices.Sorted(slices.Values(c.changed)) {
			switch {
			case slices.Contains(c.renamed, path):
			case r.watch.ChangedByAgent(path):
				c.Files++
			default:
				c.UserSaved = append(c.UserSaved, path)
			}
		}
		c.Kind, c.Shared, c.touched = transcript.CheckpointAfter, r.shared.Load(), touched
		return c
	}
}

// ifReopened keeps the start or the end of a call for a recording that is closed, since that may yet be reopened.
func (t *Tracker) ifReopened(tell func(*weave.Watch)) {
	if r := t.recording; r != nil && r.watch != nil && r.closed.Load() {
		r.meanwhile = append(r.meanwhile, tell)
	}
}

// Reopen undoes [Tracker.Close].
func (t *Tracker) Reopen() {
	if r := t.recording; r != nil {
		r.closed.Store(false)
		for _, tell := range r.meanwhile {
			tell(r.watch)
		}
		r.sealed, r.meanwhile = false, nil
	}
}

// EndTurn lets go of the recording.
func (t *Tracker) EndTurn() {
	t.service.mu.Lock()
	delete(t.service.recordings, t.recording)
	t.service.mu.Unlock()
	t.touched = false
	t.Follow(nil)
}

// CatchUp accounts for what a running turn has changed so far. The lock must not be held.
func (t *Tracker) CatchUp(ctx context.Context) {
	t.lock.Lock()
	recordings := t.watching()
	t.lock.UnlockUnchanged()
	if recordings != nil {
		recordings[0].observe(ctx, false)
	}
}

// watching returns the recordings in which the session's calls count: that of its turn, and those of the turns that wait for it.
func (t *Tracker) watching() []*Recording {
	if r := t.recording; r != nil && r.watch != nil && !r.closed.Load() {
		return append([]*Recording{r}, r.above...)
	}
	return nil
}

var errSealed = errors.New("the turn has had its second checkpoint")

// observe takes a snapshot, and records who made the changes since the one before. No session's lock may be held.
func (r *Recording) observe(ctx context.Context, last bool) Checkpoint {
	t, since := r.tracker, ""
	if last {
		since = r.First.SnapshotID
	}
	return r.folder.snapshot(ctx, slowSnapshot+2*r.took, since, func(v *snapshot.Vault) (snapshot.ID, string, error) {
		r.due.Store(false)
		t.lock.Lock()
		sealed := r.sealed
		r.sealed = sealed || last && r.closed.Load()
		t.lock.UnlockUnchanged()
		if sealed {
			return snapshot.ID{}, "", errSealed
		}
		return r.watch.Observe(v, func(seen transcript.WorkspaceObserved) {
			t.lock.Lock()
			defer t.lock.Unlock()
			if t.recording == r {
				t.journal.Record(t.journal.State.ScopeUnder(""), seen)
			}
		})
	})
}
