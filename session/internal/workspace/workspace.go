// Package workspace does what a turn needs of a session's folder: it takes checkpoints,
// records which call changed what, runs the gates, and makes worktrees.
//
// The package must not know of agents, approvals or a turn's phase.
package workspace

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/chore"
	"github.com/threadls/threadls/session/internal/editors"
	"github.com/threadls/threadls/session/internal/proc"
	"github.com/threadls/threadls/session/internal/project"
	"github.com/threadls/threadls/session/internal/setup"
	"github.com/threadls/threadls/session/internal/snapshot"
	"github.com/threadls/threadls/session/internal/turn"
	"github.com/threadls/threadls/session/internal/weave"
)

// A Service is what the workspaces of one store share. It is safe for concurrent use.
type Service struct {
	Snapshots *snapshot.Store
	Places    project.Places
	Outsiders weave.Outsiders
	Editors   *editors.Set

	store, owner string
	chores       *chore.Group

	mu         sync.Mutex // A session's lock comes before it.
	recordings map[*Recording]struct{}
}

// Open returns the service of the store in a folder, and clears away what a crash left of a restore.
func Open(store, owner string, open *editors.Set, chores *chore.Group) *Service {
	s := &Service{
		Snapshots: snapshot.NewStore(store, owner), Places: project.Places{Dir: filepath.Join(store, "places")}, Editors: open,
		store: store, owner: owner, chores: chores, recordings: map[*Recording]struct{}{},
	}
	s.Snapshots.RemoveTemporaries()
	return s
}

// A Folder is a workspace, as one client has it set up for one session.
type Folder struct {
	setup.Setup
	*Service
}

// Folder returns the workspace of a setup.
func (s *Service) Folder(current setup.Setup) Folder { return Folder{current, s} }

// Dir returns the folder's path.
func (f Folder) Dir() string { return f.Project.Dir }

// Patience bounds a review or a restore. It is long, since giving up helps nobody.
const Patience = 10 * time.Minute

// WithVault calls use with the project's snapshots, for a limited time.
func (f Folder) WithVault(ctx context.Context, limit time.Duration, use func(*snapshot.Vault) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, tookLongerThan(limit))
	defer cancel()
	return f.useVault(ctx, use)
}

// awaitVault is [Folder.WithVault] for work that must not fail because another session has the vault for long.
// Its time runs from when it has the vault, has waited as long as a first snapshot may, or the daemon begins to stop.
func (f Folder) awaitVault(ctx context.Context, limit time.Duration, use func(*snapshot.Vault) error) error {
	waiting, endWait := context.WithTimeout(f.chores.UntilStop(), f.limit(Patience))
	defer endWait()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		<-waiting.Done()
		select {
		case <-ctx.Done():
		case <-time.After(limit):
			cancel(tookLongerThan(limit))
		}
	}()
	return f.useVault(ctx, func(v *snapshot.Vault) error {
		endWait()
		return use(v)
	})
}

func tookLongerThan(limit time.Duration) error { return fmt.Errorf("it took longer than %v", limit) }

func (f Folder) useVault(ctx context.Context, use func(*snapshot.Vault) error) error {
	limits := snapshot.Limits{FileBytes: f.Config.Checkpoints.MaxFileMB << 20, NewBytes: f.Config.Checkpoints.MaxStoreMB << 20 / 2}
	vault, err := f.Snapshots.Open(ctx, f.Project.Key, f.Env, limits)
	if err != nil {
		return err
	}
	defer vault.Close()
	return use(vault)
}

// run runs a command of the configuration's, with its wrapper.
func (f Folder) run(ctx context.Context, argv []string, dir string, limit time.Duration) (output string, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("it was stopped at its time limit of %v", limit))
	defer cancel()
	spec := f.Command(argv, dir)
	output, err = proc.Run(ctx, spec, turn.MaxGateOutput)
	return strings.ToValidUTF8(text.Uncoloured(output), "?"), err
}

// Saved notes that the user has saved a file, whose path has no links. A turn that is running did not make that change.
func (s *Service) Saved(path string) { s.Outsiders.Write([]string{path}, nil)() }
