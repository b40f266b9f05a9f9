package review

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/connect"
	"github.com/threadls/threadls/session/internal/prompt"
	"github.com/threadls/threadls/session/internal/store"
	"github.com/threadls/threadls/session/internal/timeline"
	"github.com/threadls/threadls/session/internal/weave"
	"github.com/threadls/threadls/session/wire"
	"github.com/threadls/threadls/transcript"
)

// Rewind takes back what was done from a turn or a checkpoint on. The log keeps everything.
func (s *Session) Rewind(ctx context.Context, to wire.Rewind) (wire.Restored, error) {
	switch {
	case (to.TurnID == "") == (to.Checkpoint == ""):
		return wire.Restored{}, fault.New(fault.InvalidInput, "give either turnId or checkpoint: rewind never guesses")
	case !slices.Contains([]wire.RewindPart{"", wire.RewindFiles, wire.RewindConversation}, to.Only):
		return wire.Restored{}, fault.New(fault.InvalidInput, "only must be files or conversation, not %q", to.Only)
	}
	if program := s.Info().Attached; program != nil && to.Only != wire.RewindFiles {
		return s.rewindBeside(ctx, *program, to)
	}
	release, err := s.Occupy(s.caller, to.Only != wire.RewindFiles)
	if err != nil {
		return wire.Restored{}, err
	}
	defer release()
	at, tl, err := s.standing()
	if err != nil {
		return wire.Restored{}, err
	}
	i, err := tl.Find(to.TurnID, to.Checkpoint)
	if err != nil {
		return wire.Restored{}, err
	}
	points, r := tl.Points[tl.Asked(i):], &restoration{event: transcript.RestoreStarted{Action: transcript.ActionRewind}}
	if to.Only != wire.RewindFiles {
		if err := s.planConversation(r, points); err != nil {
			return wire.Restored{}, err
		}
	}
	finish := func(in *inspection) error {
		if to.DryRun {
			return nil
		}
		if r.toSeq != 0 {
			if err := s.tellAgain(r, tl); err != nil {
				return err
			}
		}
		return s.carryOut(in, r)
	}
	switch covered := slices.ContainsFunc(points, hasFiles); {
	case !covered && to.Only != wire.RewindConversation:
		err = fault.New(fault.NotFound, "there is no checkpoint of the files from then on; only the conversation can be rewound")
	case to.Only == wire.RewindConversation:
		if slices.ContainsFunc(points, func(p *timeline.Point) bool { return p.Files > 0 }) {
			r.event.Note = "The user has rewound this conversation, but not the files. They may have changes that you do not remember making."
		}
		err = finish(&inspection{dir: at.Dir()})
	default:
		err = s.inspect(context.WithoutCancel(ctx), at, tl, at.Dir(), func(in *inspection) error {
			if err := s.planFiles(in, r, points, to.Include); err != nil {
				return err
			}
			return finish(in)
		})
	}
	restored := r.result(to.DryRun)
	if r.toSeq != 0 && s.mayBeResumed(tl) {
		restored.Summary += fmt.Sprintf(" Go on with `threadls open %s`, since the agent's own resume brings the old conversation back.", text.ShortID(s.ID()))
	}
	return restored, err
}

// mayBeResumed reports whether the user has worked on the session in its agent's own program, and threadls can open that too.
func (s *Session) mayBeResumed(tl timeline.Timeline) bool {
	agent := s.Info().Agent
	return len(s.State().Bindings) > 0 && slices.Contains(connect.Agents(), agent) && slices.ContainsFunc(tl.Points, func(p *timeline.Point) bool { return p.RanIn == agent })
}

// rewindBeside rewinds only the files, and offers a fork: a terminal program has the conversation in its memory, where that cannot be shortened.
func (s *Session) rewindBeside(ctx context.Context, terminal transcript.Terminal, to wire.Rewind) (restored wire.Restored, err error) {
	tl, err := s.Timeline()
	var i int
	if err == nil {
		i, err = tl.Find(to.TurnID, to.Checkpoint)
	}
	if err != nil {
		return restored, err
	}
	var turns int
	i = tl.Asked(i)
	for _, p := range tl.Points[:i] {
		if p.TurnID != "" && !p.Rewound {
			turns++
		}
	}
	wayOn, point := fmt.Sprintf("`threadls fork %s --turns %d` goes on from before that turn", text.ShortID(s.ID()), turns), tl.Points[i]
	if turns == 0 {
		wayOn = "/clear there starts afresh"
	}
	if to.Only == wire.RewindConversation {
		return restored, fault.New(fault.Conflict, "%s has the conversation open in its own terminal, so it cannot be shortened; %s", terminal.Program, wayOn)
	}
	if to.Only = wire.RewindFiles; !slices.ContainsFunc(tl.Points[i:], hasFiles) {
		restored.Summary = "There is no checkpoint of the files from then on."
	} else if restored, err = s.Rewind(ctx, to); err != nil {
		return restored, err
	}
	restored.Summary += fmt.Sprintf(" The conversation stays, since %s has it open in its own terminal%s", terminal.Program, terminal.Lingering())
	if turns == 0 {
		restored.Summary += "; " + wayOn + "."
		return restored, nil
	}
	restored.Summary, restored.ForkAtSeq = restored.Summary+".", point.Seq-1
	log, err := s.Log()
	if err == nil {
		draft := draftAt(log, point.Seq)
		restored.Prompt, restored.Attachments = draft.Text, draft.Attachments
	}
	return restored, err
}

// draftAt returns the prompt that the user sent in an event, if they did and it is whole.
func draftAt(log store.View, seq int64) wire.Draft {
	e, err := log.Event(seq)
	if started := jsonx.Peek[transcript.TurnStarted](e.Data); err == nil && started.Origin == transcript.OriginUser && started.Blob == nil {
		return prompt.Draft(started.Input, log.Blobs().Get)
	}
	return wire.Draft{}
}

func (s *Session) planConversation(r *restoration, points []*timeline.Point) error {
	first := points[0]
	if first.Rewound {
		return fault.New(fault.Conflict, "the conversation has been rewound past that already; undo that, or rewind only the files")
	}
	for _, p := range points {
		if p.TurnID != "" && !p.Rewound {
			r.Turns++
		}
	}
	if r.Turns == 0 {
		return nil
	} else if r.toSeq = first.Seq - 1; first.TurnID == "" {
		r.toSeq = first.Seq
	}
	log, err := s.Log()
	if err != nil {
		return err
	}
	if first.TurnID == "" && wasInTurn(log, first.Seq) {
		return fault.New(fault.Conflict, "that checkpoint was taken during a turn; rewind only the files to it")
	}
	draft := draftAt(log, first.Seq)
	r.Prompt, r.Attachments = draft.Text, draft.Attachments
	if seen := slices.DeleteFunc(slices.Clone(points), func(p *timeline.Point) bool { return p.TurnID == "" || p.Rewound || p.Withheld }); len(seen) > 0 {
		r.event.NoteIfResumed = fmt.Sprintf("The user has rewound this conversation by %s, from %q on. You still see what was said there, but it has been taken back: do not build on it.",
			text.Count(len(seen), "turn"), seen[0].Title)
	}
	return nil
}

// wasInTurn reports whether a turn ends after an event before another begins.
func wasInTurn(log store.View, seq int64) bool {
	for e, err := range log.Events(seq) {
		if err != nil || e.Type == (transcript.TurnStarted{}).EventType() {
			break
		} else if e.Type == (transcript.TurnCompleted{}).EventType() {
			return true
		}
	}
	return false
}

func (s *Session) planFiles(in *inspection, r *restoration, points []*timeline.Point, include []string) error {
	first := points[0]
	if _, ok := in.tree(first.Before.SnapshotID); (!ok || !first.HasFiles) && first.Name != "" {
		return fault.New(fault.NotFound, "the checkpoint %q has been pruned", first.Name)
	}
	in.checkTurns(points)
	// All that differs from a named checkpoint counts, but what no turn did is the user's.
	if err := in.compare(weave.Scope{After: cmp.Or(first.BeforeSeq, first.Seq), Gaps: first.Name != ""}); err != nil {
		return err
	}
	if err := in.prepare(r, in.everything(), include, true); err != nil {
		return err
	}
	r.event.HunkIDs = hunkIDs(r.plan.Done)
	gone := s.noteOf("The user has rewound the files, so these changes are gone:", in.dir, r.plan.Done)
	if r.toSeq == 0 {
		r.event.Note = gone
		return nil
	}
	if r.event.NoteIfResumed = strings.TrimSpace(r.event.NoteIfResumed + "\n" + gone); r.Skipped != nil {
		var paths []string
		for _, f := range r.Skipped {
			paths = append(paths, f.Path)
		}
		r.event.Note = text.Ends(fmt.Sprintf("The user has rewound this conversation, but these files keep later changes: %s", strings.Join(paths, ", ")), maxNote)
	}
	return nil
}
