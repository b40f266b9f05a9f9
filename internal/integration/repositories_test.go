//go:build unix

package integration

import (
	"fmt"
	"testing"

	"github.com/threadls/threadls/internal/fault"
	h "github.com/threadls/threadls/internal/harness"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/transcript"
)

func TestWhatASparseCheckoutLeavesOutIsNeitherDeletedNorBroughtIn(t *testing.T) {
	w := working(t)
	w.Write("near/a", "one")
	w.Write("far/b", "two")
	w.Git("add", ".")
	w.Git("commit", "-m", "Begin")
	w.Git("sparse-checkout", "set", "--cone", "--sparse-index", "near")
	ed := w.Editor()
	ed.Start(transcript.ModeAsk, "")
	work(w, ed, "Work", "near/a", "changed")
	equal(t, "the review", review(ed), []string{"near/a modified: pending"})
	h.Do(ed, command.Revert, everything)
	equal(t, "the file, and whether the other is there", fmt.Sprint(w.Read("near/a"), " ", w.Exists("far")), "one false")

	w.Git("config", "user.name", "test")
	w.Git("config", "user.email", "test@example.com")
	s := h.Do(ed, command.Start, command.StartArgs{Worktree: true}).Session
	work(w, ed, "Work", s.Cwd+"/near/a", "from the worktree", s.Cwd+"/outside/c", "new")
	w.CLI("worktree", "apply", "--branch", "beds")
	equal(t, "the commit", w.Run(w.Command("git", "show", "--format=", "--name-status", "beds")).Stdout, "M\tnear/a\nA\toutside/c\n")
}

// Git refuses a repository of another user's, as on a shared disk or in a container, unless safe.directory names it.
func TestARepositoryThatGitDistrustsIsReviewedAndSaysWhyItHasNoWorktree(t *testing.T) {
	w := working(t)
	w.Write("a", "one")
	w.Git("add", ".")
	w.Git("commit", "-m", "Begin")
	w.Env = w.Env.With("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
	ed := w.Editor()
	ed.Start(transcript.ModeAsk, "")
	work(w, ed, "Work", "a", "changed")
	h.Do(ed, command.Revert, everything)
	equal(t, "the file", w.Read("a"), "one")
	h.Refused(ed, command.Start, command.StartArgs{Worktree: true}, fault.Unsupported, "safe.directory")
}
