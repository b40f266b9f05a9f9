package converse

import (
	"errors"

	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/session/wire"
	"github.com/threadls/threadls/transcript"
)

// PausedStatus is the exit status of work that lacked an approval: at a workflow's pause, or of a call with nobody there.
const PausedStatus = 3

// IsPaused reports whether err is one for [PausedStatus].
func IsPaused(err error) bool {
	failure, ok := errors.AsType[*transcript.Failure](err)
	return ok && failure.Code == transcript.FailNotApproved
}

func (r *runner) startWorkflow(f runFlags, input string) error {
	got, err := call(r.console, command.RunWorkflow, wire.WorkflowOptions{Workflow: f.workflow, Input: input, Worktree: f.worktree})
	r.target.SessionID, r.turnID = got.Session.ID, got.Session.TurnID
	if err == nil && !r.json {
		r.out.Session(got.Session)
	}
	return err
}

// hintResume says how to go on with a run that has not finished.
func (r *runner) hintResume(s transcript.Session) {
	if s.Workflow != nil && !s.Workflow.Finished && r.end.Status != transcript.TurnDone {
		r.out.Note("`threadls resume %s` goes on with the workflow.", text.ShortID(s.ID))
	}
}
