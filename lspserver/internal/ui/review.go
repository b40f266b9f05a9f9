package ui

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/threadls/threadls/internal/chat"
	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/lspserver/internal/document"
	"github.com/threadls/threadls/session"
	"github.com/threadls/threadls/transcript"
)

// A lastReview spares the daemon a snapshot each time the cursor moves.
type lastReview struct {
	mu       sync.Mutex
	of       string // The session and its reviewSeq.
	changes  session.Changes
	versions map[string]int32 // Of the documents for which its lines are right.
}

// changesIn returns what a session changed in a document.
func (u *UI) changesIn(s transcript.Session, d document.Document) (f session.ChangedFile, ok bool) {
	if _, unsaved := u.documents.Unsaved(d.Path); s.ReviewSeq == 0 || s.TurnID != "" || unsaved {
		return f, false
	}
	last := &u.review
	last.mu.Lock()
	defer last.mu.Unlock()
	real, _ := filepath.EvalSymlinks(d.Path)
	find := func() int {
		return slices.IndexFunc(last.changes.Files, func(f session.ChangedFile) bool { return filepath.Join(last.changes.Cwd, f.Path) == real })
	}
	version, seen := last.versions[d.Path]
	if of := fmt.Sprint(s.ID, s.ReviewSeq); last.of != of || find() >= 0 && (!seen || version != d.Version) {
		last.changes, _ = do(u, command.Changes, command.ChangesArgs{Target: on(s.ID)}) // Reviewing from the chat says what is wrong.
		last.of, last.versions = of, map[string]int32{d.Path: d.Version}
	}
	if i := find(); i >= 0 {
		return last.changes.Files[i], true
	}
	return f, false
}

// reviewChoices are for the changed lines of a source file.
func (u *UI) reviewChoices(d document.Document, at protocol.Position) (choices []choice) {
	s := u.session(u.currentID())
	f, ok := u.changesIn(s, d)
	line := int(at.Line) + 1
	i := slices.IndexFunc(f.Hunks, func(h session.Hunk) bool {
		first, last := h.Line, h.Line+h.Inserted-1
		if h.Inserted == 0 { // Either line beside a deletion will do.
			first, last = h.Line-1, h.Line
		}
		return h.State == session.HunkPending && first <= line && line <= last
	})
	if !ok || i < 0 {
		return nil
	}
	return append(u.hunkChoices(s.ID, f, f.Hunks[i]), choice{"Show all changes", func() error { return u.showChangesOf(s) }})
}

func (u *UI) hunkChoices(sessionID string, f session.ChangedFile, h session.Hunk) []choice {
	both := func(what string, sel session.Selection) []choice {
		return []choice{
			pick(u, "Keep "+what, command.Keep, command.KeepArgs{Target: on(sessionID), Selection: sel}),
			pick(u, "Revert "+what, command.Revert, command.RevertArgs{Target: on(sessionID), Selection: sel}),
		}
	}
	if f.Status != session.FileModified {
		return both(fmt.Sprintf("this %s file", f.Status), session.Selection{HunkID: h.ID})
	}
	choices := both(fmt.Sprintf("this change (+%d −%d)", h.Inserted, h.Removed), session.Selection{HunkID: h.ID})
	if len(f.Hunks) > 1 {
		choices = append(choices, both("all changes in "+text.Line(filepath.Base(f.Path), 40), session.Selection{Path: f.Path})...)
	}
	return choices
}

func (u *UI) showChangesOf(s transcript.Session) error {
	return tell(u, command.Changes, command.ChangesArgs{Target: on(s.ID)})
}

const changesTitle = "# Changes of "

func (u *UI) showChanges(args command.ChangesArgs, changes session.Changes) error {
	got, err := do(u, command.Get, args.Target)
	if err != nil {
		return err
	} else if len(changes.Files) == 0 {
		u.say("No file has changed. %s", strings.Join(changes.Warnings, " "))
		return nil
	}
	var page strings.Builder
	page.WriteString(changesTitle + chat.Code(text.ShortID(got.Session.ID)) + "\n\nOn a hunk, code actions keep or revert it, and go to definition opens it.")
	for _, warning := range changes.Warnings {
		page.WriteString("\n\n**Note:** " + text.Line(warning, 600))
	}
	for _, f := range changes.Files {
		fmt.Fprintf(&page, "\n\n## %s %s", chat.Code(f.Path), f.Facts())
		for _, h := range f.Hunks {
			if fmt.Fprintf(&page, "\n\n### Line %d, %s `%s`", h.Line, h.State, h.ID); h.Diff != "" && h.State != session.HunkReverted {
				page.WriteString("\n" + chat.Fenced("diff", h.Diff))
			}
		}
	}
	return u.showPage(text.ShortID(got.Session.ID), page.String(), 4)
}

// hunkAt returns the session of a page of changes, and the hunk above a position if that still exists.
func (u *UI) hunkAt(d document.Document, at protocol.Position) (sessionID string, changes session.Changes, f session.ChangedFile, h *session.Hunk) {
	rest, ok := strings.CutPrefix(d.Text, changesTitle+"`")
	if sessionID, _, _ = strings.Cut(rest, "`"); !ok || !u.Owns(d.Path) {
		return "", changes, f, nil
	}
	above := d.Text[:document.Offset(d.Text, protocol.Position{Line: at.Line + 1})]
	found := regexp.MustCompile("(?m)^### Line .*`(\\w+)`\r?$|^## ").FindAllStringSubmatch(above, -1)
	changes, _ = do(u, command.Changes, command.ChangesArgs{Target: on(sessionID)}) // The action that follows says what is wrong.
	for _, f := range changes.Files {
		if i := slices.IndexFunc(f.Hunks, func(h session.Hunk) bool { return found != nil && h.ID == found[len(found)-1][1] }); i >= 0 {
			return sessionID, changes, f, &f.Hunks[i]
		}
	}
	return sessionID, changes, f, nil
}

// changesChoices are for a page of changes, and nil for any other.
func (u *UI) changesChoices(d document.Document, at protocol.Position) (choices []choice) {
	id, _, f, h := u.hunkAt(d, at)
	if id == "" {
		return nil
	}
	if h != nil && h.State != session.HunkReverted {
		choices = u.hunkChoices(id, f, *h)
	}
	all := session.Selection{All: true}
	return append(choices,
		pick(u, "Keep all that is left", command.Keep, command.KeepArgs{Target: on(id), Selection: all}),
		pick(u, "Revert all that is left", command.Revert, command.RevertArgs{Target: on(id), Selection: all}),
		pick(u, "Show the changes as they are now", command.Changes, command.ChangesArgs{Target: on(id)}),
		choice{"Open the chat", func() error { return u.open(id) }},
	)
}

func (u *UI) locateHunk(d document.Document, at protocol.Position) *protocol.Location {
	_, changes, f, h := u.hunkAt(d, at)
	if h == nil {
		return nil
	}
	line := protocol.Position{Line: uint32(h.Line - 1)}
	return &protocol.Location{URI: uri.File(filepath.Join(changes.Cwd, f.Path)), Range: protocol.Range{Start: line, End: line}}
}

func (u *UI) confirmRevert(s transcript.Session) error {
	return u.ask(question{"Revert all that is not reviewed yet, in " + named(s) + "?", []choice{
		{"Show the changes", func() error { return u.showChangesOf(s) }},
		pick(u, "Revert all", command.Revert, command.RevertArgs{Target: on(s.ID), Selection: session.Selection{All: true}}),
	}})
}

// recent returns the last of a list, the latest first.
func recent[T any](list []T) []T {
	const most = 20
	list = slices.Clone(list[max(0, len(list)-most):])
	slices.Reverse(list)
	return list
}

func (u *UI) pickRewind(s transcript.Session) error {
	all, err := do(u, command.Checkpoints, on(s.ID))
	if err != nil {
		return err
	}
	standing := slices.DeleteFunc(all.Checkpoints, func(c session.Checkpoint) bool { return c.Rewound })
	return u.ask(question{"Rewind to where?", each(recent(standing), func(c session.Checkpoint) choice {
		title := fmt.Sprintf("Before “%s” (%s)", text.Line(c.Title, 50), text.Count(c.Files, "file"))
		if c.TurnID == "" {
			title = "To the checkpoint " + c.Name
		}
		return choice{title, func() error { return u.previewRewind(s, session.Rewind{TurnID: c.TurnID, Checkpoint: c.Name}) }}
	})})
}

// previewRewind offers each way to rewind that is possible, with what that does.
func (u *UI) previewRewind(s transcript.Session, to session.Rewind) error {
	var q question
	var failure error
	for _, only := range []session.RewindPart{"", session.RewindFiles, session.RewindConversation} {
		to.Only, to.DryRun = only, true
		preview, err := do(u, command.Rewind, command.RewindArgs{Target: on(s.ID), Rewind: to})
		if failure = cmp.Or(failure, err); err != nil || only != session.RewindConversation && len(preview.Files) == 0 {
			continue
		}
		to.DryRun, q.text = false, cmp.Or(q.text, strings.Join(append([]string{preview.Summary}, preview.Warnings...), " "))
		what, _, _ := strings.Cut(strings.TrimPrefix(preview.Summary, "This rewinds "), ". ")
		q.choices = append(q.choices, pick(u, "Rewind "+strings.TrimSuffix(what, "."), command.Rewind, command.RewindArgs{Target: on(s.ID), Rewind: to}))
	}
	if q.choices == nil {
		return failure
	}
	return u.ask(q)
}

func (u *UI) pickUndo(s transcript.Session) error {
	all, err := do(u, command.Checkpoints, on(s.ID))
	if err != nil {
		return err
	}
	return u.ask(question{"What is to be undone?", each(recent(all.Undos), func(undo session.Undo) choice {
		return pick(u, "Undo: "+undo.Title, command.Undo, command.UndoArgs{Target: on(s.ID), UndoID: undo.UndoID})
	})})
}

func (u *UI) confirmDiscard(s transcript.Session) error {
	_, err := do(u, command.DiscardWorktree, command.DiscardWorktreeArgs{Target: on(s.ID)})
	loss, asks := fault.Question(err)
	if !asks {
		return err
	}
	return u.ask(question{loss, []choice{
		{"Keep the worktree", func() error { return nil }},
		pick(u, "Discard the worktree", command.DiscardWorktree, command.DiscardWorktreeArgs{Target: on(s.ID), Confirm: true}),
	}})
}

// showRestored also gives back the prompt of a turn that was rewound, to edit and send again.
func (u *UI) showRestored(args command.Target, r session.Restored) error {
	u.say("%s", strings.Join(append([]string{r.Summary}, r.Warnings...), " "))
	got, err := do(u, command.Get, on(args.SessionID))
	if b := u.chatOf(got.Session.ID); err == nil && r.UndoID != "" && r.Prompt != "" && b != nil && b.draft() == "" {
		b.update(func() { b.added = text.Printable(r.Prompt) })
	}
	return nil
}
