package session

import (
	"slices"

	"github.com/threadls/threadls/transcript"
)

// runState is where the log has what is needed to resume a workflow.
type runState struct {
	Seq     int64            // Of its workflow.started.
	Results map[string]int64 // For each step that has passed, the seq of its step.completed.
	TurnID  string           // The latest turn that ran it.
}

func (st *state) workflowEvent(e transcript.Event, p transcript.Payload) {
	switch p := p.(type) {
	case transcript.WorkflowStarted:
		run := transcript.Run{Name: p.Name}
		for _, step := range p.Steps {
			run.Steps = append(run.Steps, transcript.RunStep{Name: step.Name, Status: transcript.StepPending})
		}
		st.Info.Workflow, st.Run = &run, runState{Seq: e.Seq}
	case transcript.TurnStarted:
		if p.Origin == transcript.OriginWorkflow && st.Info.Workflow != nil { // The session's own agent will not have seen it.
			st.Run.TurnID, st.Info.NativeID, st.Unbound = e.TurnID, "", true
		}
	case transcript.WorkflowStepStarted:
		st.changeSteps(func(step *transcript.RunStep) {
			if step.Name == p.Name {
				step.Status, step.SessionID = transcript.StepInProgress, p.SessionID
			}
		})
	case transcript.WorkflowStepCompleted:
		st.changeSteps(func(step *transcript.RunStep) {
			switch {
			case step.Name != p.Name:
			case p.Status != transcript.VerdictPassed:
				step.Status = transcript.StepFailed
			default:
				if st.Run.Results == nil {
					st.Run.Results = map[string]int64{}
				}
				step.Status, st.Run.Results[p.Name] = transcript.StepCompleted, e.Seq
			}
		})
	case transcript.TurnCompleted:
		st.changeSteps(func(step *transcript.RunStep) {
			if step.Status == transcript.StepInProgress {
				step.Status = transcript.StepPending
			}
		})
	}
}

// changeSteps works on a copy, since the run is shared with those who have asked for it.
func (st *state) changeSteps(change func(*transcript.RunStep)) {
	if st.Info.Workflow == nil {
		return
	}
	run := transcript.Run{Name: st.Info.Workflow.Name, Steps: slices.Clone(st.Info.Workflow.Steps), Finished: true}
	for i := range run.Steps {
		change(&run.Steps[i])
		run.Finished = run.Finished && run.Steps[i].Status == transcript.StepCompleted
	}
	st.Info.Workflow = &run
}

// howToContinue is the advice for a turn that was cut off.
func (st *state) howToContinue() string {
	if st.Info.TurnID != "" && st.Info.TurnID == st.Run.TurnID {
		return resumeAdvice
	}
	return "Prompt again to continue."
}
