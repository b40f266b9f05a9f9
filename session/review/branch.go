package review

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/project"
	"github.com/threadls/threadls/session/internal/snapshot"
	"github.com/threadls/threadls/session/internal/workspace"
	"github.com/threadls/threadls/transcript"
)

// commitToBranch commits the files that have changed in the worktree since it was made.
func (s *Session) commitToBranch(ctx context.Context, in worktreeInspection, r *restoration, branch string) error {
	paths, err := workspace.ChangedFiles(in.vault, in.Here().Start, in.latest)
	if err != nil {
		return err
	}
	// A file may be as it was at first, while an earlier commit there, ours or the agent's, has it changed.
	if head := in.Here().FirstHead; head != "" {
		committed, _ := in.vault.Commits(in.Path, head, "HEAD") // Git may have collected the first.
		for path, c := range committed {
			if c.From.IsLeaf() || c.To.IsLeaf() {
				paths = append(paths, path)
			}
		}
		paths = slices.Compact(slices.Sorted(slices.Values(paths)))
	}
	if paths == nil {
		return fault.New(fault.Conflict, "no file has changed in the worktree, so there is nothing to commit")
	}
	for _, submodule := range project.Submodules(in.Path, in.Env) {
		if slices.ContainsFunc(paths, func(path string) bool { return strings.HasPrefix(path, submodule+"/") }) {
			return fault.New(fault.Unsupported, "the changes in the submodule %s cannot be part of a commit of this repository; apply the worktree without a branch", submodule)
		}
	}
	contents, err := in.withoutUncommitted(paths)
	if err != nil {
		return err
	}
	title := s.Info().Title
	commit, err := project.CommitToBranch(ctx, in.Path, branch, text.Line(title, 72)+"\n", paths, contents, in.Env)
	if err != nil {
		return fault.New(fault.Conflict, "no branch was made: %w", err)
	}
	r.Warnings, r.Summary = in.warnings, fmt.Sprintf("Committed %s on the new branch %s, as %.8s.", text.Count(len(paths), "file"), branch, commit)
	return s.Report("", transcript.WorktreeCommitted{Branch: branch, Commit: commit})
}

// withoutUncommitted returns, for the files that began with changes of the user's, what they would be without those.
// It warns of the ones in which the two cannot be told apart.
func (in worktreeInspection) withoutUncommitted(paths []string) (contents map[string][]byte, err error) {
	start, ok := snapshot.ParseID(in.Here().Start)
	if !ok || in.Here().FirstHead == "" {
		return nil, nil
	}
	committed, _ := in.vault.Commits(in.Path, "", in.Here().FirstHead) // If git has collected it, all are warned of.
	began, err := in.vault.At(start, paths)
	if err != nil {
		return nil, err
	}
	now, err := in.vault.At(in.latest, paths)
	if err != nil {
		return nil, err
	}
	contents = map[string][]byte{}
	var whole []string
	for _, path := range paths {
		if began[path].Kind != snapshot.File || now[path].Kind != snapshot.File || began[path].ID == committed[path].To.ID {
			continue
		} else if committed[path].To.Kind != snapshot.File {
			whole = append(whole, path)
			continue
		}
		clean, errClean := in.vault.ReadCommitted(in.Path, committed[path].To.ID)
		base, errBase := in.vault.Read(began[path].ID)
		latest, errLatest := in.vault.Read(now[path].ID)
		if err := errors.Join(errClean, errBase, errLatest); err != nil {
			return nil, err
		} else if bytes.Equal(clean, bytes.ReplaceAll(base, []byte("\r\n"), []byte("\n"))) { // Git has only changed its line endings.
			continue
		}
		label := start.String()
		if merged, err := in.vault.Merge(base, snapshot.Side{Label: label, Content: clean}, snapshot.Side{Content: latest}); err != nil || bytes.Contains(merged, []byte(label)) {
			whole = append(whole, path)
		} else {
			contents[path] = merged
		}
	}
	if whole != nil {
		in.warn("The agent's changes build on your uncommitted ones in these, so the commit has both: %s", text.Line(strings.Join(whole, ", "), 300))
	}
	return contents, nil
}
