package workspace

import (
	"cmp"
	"context"
	"time"

	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/snapshot"
	"github.com/threadls/threadls/session/internal/weave"
	"github.com/threadls/threadls/transcript"
)

// A Checkpoint is an event, and what has changed since an earlier one.
type Checkpoint struct {
	transcript.CheckpointTaken
	taken   snapshot.Taken
	changed []string
	renamed []string // The old paths among those.
	touched bool     // A call may have changed files.
}

// Checkpoint snapshots the folder, with some files that would be left out. A failure is in the event.
func (f Folder) Checkpoint(ctx context.Context, kind transcript.CheckpointKind, pinned []string) Checkpoint {
	var taken snapshot.Taken
	c := f.snapshot(ctx, Patience, "", func(v *snapshot.Vault) (_ snapshot.ID, head string, err error) {
		taken, head, err = weave.Snapshot(v, f.SessionID, f.Dir(), pinned)
		return taken.Tree, head, err
	})
	c.Kind, c.taken = kind, taken
	return c
}

// limit returns the time that the user allows a snapshot, or else the usual.
func (f Folder) limit(usual time.Duration) time.Duration {
	return cmp.Or(f.Config.Checkpoints.Timeout.Duration, usual)
}

// snapshot takes one. For a turn's second checkpoint, since is its first.
func (f Folder) snapshot(ctx context.Context, usualLimit time.Duration, since string, take func(*snapshot.Vault) (tree snapshot.ID, head string, err error)) (c Checkpoint) {
	withVault := f.WithVault
	if since != "" {
		withVault = f.awaitVault
	}
	err := withVault(ctx, f.limit(usualLimit), func(v *snapshot.Vault) error {
		tree, head, err := take(v)
		if c.Head = head; err != nil {
			return err
		}
		c.SnapshotID = tree.String()
		c.changed, err = ChangedFiles(v, since, tree)
		if from, _ := snapshot.ParseID(since); err == nil && len(c.changed) > 1 {
			c.renamed, err = weave.RenamedFiles(v, from, tree)
		}
		return err
	})
	if err != nil {
		c.SnapshotID, c.Error = "", text.Line(err.Error(), 400)
	}
	return c
}

// ChangedFiles returns the files in which a tree differs from a snapshot, or none if there is no such snapshot.
func ChangedFiles(v *snapshot.Vault, since string, tree snapshot.ID) (paths []string, err error) {
	from, ok := snapshot.ParseID(since)
	if !ok {
		return nil, nil
	}
	changes, err := v.Diff(from, tree)
	for _, c := range changes {
		if (c.From.IsLeaf() || c.To.IsLeaf()) && c.From.Kind != snapshot.LeftOut && c.To.Kind != snapshot.LeftOut {
			paths = append(paths, c.Path)
		}
	}
	return paths, err
}
