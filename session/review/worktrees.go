package review

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session"
	"github.com/threadls/threadls/session/internal/project"
	"github.com/threadls/threadls/session/internal/roster"
	"github.com/threadls/threadls/session/internal/snapshot"
	"github.com/threadls/threadls/session/internal/workspace"
	"github.com/threadls/threadls/session/library"
	"github.com/threadls/threadls/session/wire"
)

var errNoWorktree = fault.New(fault.Conflict, "the session has no worktree of its own")

// Worktrees lists those of the sessions in a scope, the most recently active first.
func Worktrees(ctx context.Context, l *library.Library, caller session.Caller, f wire.Filter) (list []wire.WorktreeInfo, err error) {
	matches, err := library.Matcher(caller, f)
	if err != nil {
		return nil, err
	}
	owners, err := l.Entries(nil, 0, func(s *roster.Summary) bool { return s.Worktree != nil && matches(s) })
	for _, owner := range owners {
		s := Of(l, l.Session(owner.ID), caller)
		w := s.Worktree()
		if w == nil {
			continue
		}
		info := wire.WorktreeInfo{Worktree: *w, Session: l.Info(owner)}
		at, problem := s.folder()
		if problem == nil {
			problem = s.inspectWorktree(ctx, at, *w, func(in worktreeInspection) (err error) {
				info.Files, err = in.unlanded(at)
				return err
			})
		}
		if problem != nil {
			info.Error = problem.Error()
		}
		list = append(list, info)
	}
	return list, err
}

// unlanded counts the files of a worktree with changes that neither its origin nor a branch has.
func (in worktreeInspection) unlanded(at workspace.Folder) (count int, err error) {
	var r restoration
	if err := in.prepare(&r, in.everything(), nil, true); err != nil {
		return 0, err
	}
	paths := r.event.Paths
	for _, f := range r.Skipped {
		paths = append(paths, f.Path)
	}
	if count = len(paths); count == 0 || !project.IsOnBranch(in.Path, at.Env) {
		return count, nil
	}
	committed, _ := in.vault.Commits(in.Path, "", "HEAD") // Without them, all count as lost.
	now, err := in.vault.At(in.latest, paths)
	count = len(slices.DeleteFunc(paths, func(path string) bool {
		return in.Here().Landed && !now[path].IsLeaf() && committed != nil && committed[path].To == snapshot.Entry{} ||
			now[path].IsLeaf() && now[path].ID == committed[path].To.ID && now[path].Perm&0o100 == committed[path].To.Perm&0o100
	}))
	return count, err
}

// stayingBehind names the worktree's ignored and oversized files that an edit has named or its origin lacks, which no apply brings back.
func (s *Session) stayingBehind(in worktreeInspection) string {
	leftovers, _ := workspace.FindLeftovers(in.vault, in.Path, in.latest) // It only adds names.
	paths := slices.DeleteFunc(leftovers.Paths, func(p string) bool { return !project.IsGone(filepath.Join(in.Origin, p)) })
	paths = slices.Compact(slices.Sorted(slices.Values(append(paths, s.State().Pinned...))))
	return text.Line(strings.Join(paths, ", "), 300)
}
