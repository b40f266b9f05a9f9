package ui

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"go.lsp.dev/protocol"

	"github.com/threadls/threadls/internal/chat"
	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/lspserver/internal/document"
	"github.com/threadls/threadls/transcript"
)

// The user types into a chat while we write to it, and an editor's answer to an
// edit cannot be trusted: Neovim reports one that it dropped as applied. So an
// edit names the version that it was made for, only one is under way, and text
// counts as delivered when the editor's next version has it. An edit that loses
// a race with a key is simply made again.
//
// Neovim announces a dropped edit in a prompt that swallows the next key. There
// the stream names no version, and is taken out again if it has strayed.

const (
	editEvery  = 40 * time.Millisecond // Each edit is a step to undo.
	retryAfter = time.Second           // For an edit that was refused, with no new version.
)

// A chatBuffer keeps an open chat file in step with its session.
type chatBuffer struct {
	ui        *UI
	ctx       context.Context
	close     context.CancelFunc
	wake      chan struct{}
	sessionID string        // Guarded by the UI's lock. Only its end until it is loaded.
	loaded    chan struct{} // Closed when the first load has ended, well or not.
	using     sync.Mutex    // Held while the draft is being sent.

	publishing sync.Mutex
	published  []diagnostic

	mu       sync.Mutex
	renderer *chat.Renderer
	epoch    int
	rewinds  []transcript.Rewind // Those that the transcript was drawn with.
	document document.Document   // As the editor has it.
	text     string              // The same, with line feeds alone.
	shown    string              // The transcript in that.
	backlog  string              // What is to follow it or, with redraw, to replace it.
	redraw   bool
	offered  []int         // The lengths of the backlog that edits have carried.
	resumeAt time.Time     // The end of a pause.
	sent     string        // A draft to take out.
	copies   int           // How often the draft had that when an edit last carried it.
	added    string        // Words to add to the draft.
	idle     chan struct{} // Closed and replaced whenever nothing is left to write.

	unchecked *uncheckedInsert // The latest offer, until it is delivered, if it named no version.
}

func newChatBuffer(u *UI, d document.Document, sessionID string) *chatBuffer {
	b := &chatBuffer{
		ui: u, sessionID: sessionID, wake: make(chan struct{}, 1), loaded: make(chan struct{}), idle: make(chan struct{}),
		document: d, text: document.Unix(d.Text),
	}
	b.ctx, b.close = context.WithCancel(u.ctx)
	end, _, _ := chat.Split(b.text)
	b.shown = b.text[:end]
	return b
}

// run returns when the file is closed.
func (b *chatBuffer) run() {
	err := b.load(b.sessionID)
	for tries := 1; fault.CodeOf(err) == fault.StoreFailed && tries < 3; tries++ { // The daemon may have been replaced just now.
		b.wait(retryAfter, func() bool { return false })
		err = b.load(b.sessionID)
	}
	b.ui.complain(err)
	close(b.loaded)
	stuckAt := int32(-1) // Eglot may count a version and not report it, and then refuses the one before.
	for b.ctx.Err() == nil {
		d, edits, pause := b.next()
		if edits == nil {
			b.wait(pause, func() bool { return true })
			continue
		}
		began, version := time.Now(), &d.Version
		if d.Version == stuckAt || b.underWay() {
			version = nil
		}
		applied := b.ui.edit(b.ctx, d.URI, version, edits)
		superseded := func() bool { return b.snapshot().Version != d.Version }
		switch eglot := b.ui.editor.isEglot(); {
		case superseded():
		case !applied:
			if b.wait(retryAfter, superseded); eglot {
				stuckAt = d.Version
			}
		case eglot:
			b.assume(d, edits)
		default:
			b.wait(0, superseded)
		}
		if b.underWay() { // That version was the user's, and ours is still to come.
			b.wait(retryAfter, func() bool { return !b.underWay() })
		}
		b.wait(max(1, editEvery-time.Since(began)), func() bool { return false })
	}
}

// wait returns at a wake-up after which done holds, or after a limit that is not zero.
func (b *chatBuffer) wait(limit time.Duration, done func() bool) {
	var timeout <-chan time.Time
	if limit > 0 {
		timeout = time.After(limit)
	}
	for {
		select {
		case <-b.wake:
			if done() {
				return
			}
		case <-timeout:
			return
		case <-b.ctx.Done():
			return
		}
	}
}

// load draws the session anew, and follows it from there.
func (b *chatBuffer) load(id string) error {
	u := b.ui
	u.loading.Lock()
	defer u.loading.Unlock()
	got, err := do(u, command.Get, on(id))
	if err != nil {
		return err
	}
	s := got.Session
	_, _ = do(u, command.Unsubscribe, on(s.ID)) // The next command fails in the same way.
	r, err := chat.Load(b.ctx, u.daemon, s)
	if err != nil {
		return err
	}
	after, whole := r.LastSeq, r.Take()
	b.mu.Lock()
	rest, extends := strings.CutPrefix(whole, b.shown)
	b.renderer, b.backlog, b.redraw, b.offered = r, rest, !extends, nil
	b.epoch, b.rewinds = s.Epoch, s.Rewinds
	b.mu.Unlock()
	raise(b.wake)
	u.mu.Lock()
	b.sessionID = s.ID
	u.mu.Unlock()
	if got, err = do(u, command.Subscribe, command.SubscribeArgs{Target: on(s.ID), AfterSeq: &after, Epoch: s.Epoch}); err == nil {
		u.follow(got.Session)
	}
	return err
}

// render adds to the transcript. b may be nil.
func (b *chatBuffer) render(add func(*chat.Renderer)) {
	if b != nil {
		b.update(func() {
			if b.renderer != nil {
				add(b.renderer)
				b.backlog += b.renderer.Take()
			}
		})
	}
}

func (b *chatBuffer) update(change func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change()
	raise(b.wake)
}

// outdate reports, once, that a session no longer begins as the transcript does.
func (b *chatBuffer) outdate(s transcript.Session) (outdated bool) {
	b.update(func() {
		if outdated = b.renderer != nil && s.Agent != "" && (s.Epoch > b.epoch || !slices.Equal(s.Rewinds, b.rewinds)); outdated {
			b.epoch, b.rewinds = s.Epoch, s.Rewinds
		}
	})
	return outdated
}

func (b *chatBuffer) snapshot() document.Document {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.document
}

// underWay reports whether an unchecked insert has yet to show, in its place or astray.
func (b *chatBuffer) underWay() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	_, _, strayed := b.unchecked.stray(b.text)
	return b.unchecked != nil && !strayed
}

// report takes the editor's new version, and tells whether the user has typed in it.
func (b *chatBuffer) report(d document.Document) (typed bool) {
	b.update(func() {
		draft, pause, ours := b.text[b.draftStart():], b.resumeAt, b.sent+b.added != ""
		b.reconcile(d)
		typed = !ours && draft != b.text[b.draftStart():] || pause != b.resumeAt
	})
	b.ui.publishDiagnostics(b)
	return typed
}

// assume takes it that the editor has applied edits to a version, unless it has sent a later one.
func (b *chatBuffer) assume(d document.Document, edits []protocol.TextEdit) {
	b.update(func() {
		if b.document.Version == d.Version {
			for _, e := range slices.Backward(edits) {
				d.Text = document.Change{Range: &e.Range, Text: e.NewText}.Apply(d.Text)
			}
			b.reconcile(d)
		}
	})
	b.ui.publishDiagnostics(b)
}

// reconcile finds how much of what was offered a version has.
func (b *chatBuffer) reconcile(d document.Document) {
	b.document, b.text = d, document.Unix(d.Text)
	before := b.shown
	if b.redraw {
		before = ""
	}
	delivered := func(matches func(offer string) bool) int {
		for _, n := range slices.Backward(b.offered) {
			if matches(b.backlog[:n]) {
				return n
			}
		}
		return 0
	}
	followedByInput := func(above, offer string) bool {
		rest, ok := strings.CutPrefix(b.text, above)
		return ok && strings.HasPrefix(rest, offer) && chat.IsInput(rest[len(offer):])
	}
	if n := delivered(func(offer string) bool { return followedByInput(before, offer) }); n > 0 {
		b.shown = b.text[:len(before)+n]
		b.consume(n)
	} else if !followedByInput(b.shown, "") { // The user has edited the transcript, which stands.
		end, _, _ := chat.Split(b.text)
		tail := text.Tail(before, 24)
		b.shown, b.resumeAt = b.text[:end], time.Now().Add(pauseFor)
		endsIn := func(offer string) bool {
			if b.unchecked != nil { // It may be just a line too low.
				return strings.HasSuffix(b.shown, tail+offer)
			}
			return strings.HasSuffix(b.shown, text.Tail(tail+offer, 48))
		}
		if n := delivered(endsIn); n > 0 {
			b.consume(n)
		} else if !strings.HasSuffix(b.shown, tail) && !strings.HasPrefix(b.backlog, "\n\n") {
			b.backlog, b.offered = "\n\n"+b.backlog, nil
		}
	}
	draft := b.draftLocked()
	if strings.Count(draft, b.sent) < max(1, b.copies) { // Any other copy has been typed since.
		b.sent, b.copies = "", 0
	}
	if strings.Contains(draft, strings.TrimSpace(b.added)) {
		b.added = ""
	}
}

func (b *chatBuffer) consume(n int) {
	b.backlog, b.redraw, b.unchecked = b.backlog[n:], false, nil
	b.offered = slices.DeleteFunc(b.offered, func(offer int) bool { return offer <= n })
	for i := range b.offered {
		b.offered[i] -= n
	}
}

// next returns the edits that are due, in the order of their places, or else for how long none will be.
func (b *chatBuffer) next() (d document.Document, edits []protocol.TextEdit, pause time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	replace := func(start, end int, with string) {
		edits = append(edits, protocol.TextEdit{Range: document.Range(b.text, start, end), NewText: b.document.Spell(with)})
	}
	if start, end, strayed := b.unchecked.stray(b.text); strayed {
		replace(start, end, "")
		b.unchecked = nil
		return b.document, edits, 0
	}
	if pause = time.Until(b.resumeAt); pause > 0 {
		return b.document, nil, pause
	}
	mayRepeat := b.unchecked != nil
	b.unchecked = nil
	if !chat.IsInput(b.text[len(b.shown):]) {
		end := len(strings.TrimSuffix(b.text, "\n"))
		replace(end, end, strings.TrimSuffix(chat.Input, "\n"))
		return b.document, edits, 0
	}
	if strings.TrimSpace(b.backlog) != "" {
		start := len(b.shown)
		if b.redraw {
			start = 0
		}
		replace(start, len(b.shown), b.backlog)
		if b.ui.editor.isNeovim() && !mayRepeat && !b.redraw && b.sent+b.added == "" {
			b.unchecked = &uncheckedInsert{b.shown, b.backlog}
		}
		if !slices.Contains(b.offered, len(b.backlog)) {
			b.offered = append(b.offered, len(b.backlog))
		}
	}
	start := b.draftStart()
	if i := strings.Index(b.text[start:], b.sent); b.sent != "" && i >= 0 {
		replace(start+i, start+i+len(b.sent), "")
		b.copies = strings.Count(b.text[start:], b.sent)
	} else if b.added != "" {
		end := max(start, len(strings.TrimSuffix(b.text, "\n")))
		gap := "\n"
		if strings.HasSuffix(b.text[:end], "\n") {
			gap = ""
		}
		replace(end, end, gap+b.added)
	}
	if edits == nil {
		close(b.idle)
		b.idle = make(chan struct{})
	}
	return b.document, edits, 0
}

// await waits, for a while, until the editor has all that there is to show, up
// to an event at least. b may be nil.
func (b *chatBuffer) await(ctx context.Context, seq int64) {
	for timeout, done := time.After(2*pauseFor), b == nil; !done; {
		var idle chan struct{}
		b.update(func() { idle, done = b.idle, seq == 0 || b.renderer != nil && b.renderer.LastSeq >= seq })
		select {
		case <-idle:
		case <-ctx.Done():
			return
		case <-timeout:
			return
		}
		if !done {
			time.Sleep(editEvery)
		}
	}
}

// draftStart returns the end of the last heading, or of the text if that is gone.
func (b *chatBuffer) draftStart() int {
	draft, ok := chat.CutInput(b.text[len(b.shown):])
	if !ok {
		return len(b.text)
	}
	return len(b.text) - len(draft)
}

func (b *chatBuffer) draftLocked() string { return strings.TrimSpace(b.text[b.draftStart():]) }

// draft returns what the user has typed and not yet sent. b may be nil.
func (b *chatBuffer) draft() string {
	if b == nil {
		return ""
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return strings.TrimSpace(strings.Replace(b.draftLocked(), b.sent, "", 1))
}

// use passes the draft to send, and takes it out of the file if that succeeds.
func (b *chatBuffer) use(what string, send func(draft string) error) error {
	if b != nil {
		b.using.Lock()
		defer b.using.Unlock()
	}
	draft := b.draft()
	if draft == "" {
		return errNoDraft(what)
	}
	if err := send(draft); err != nil {
		return err
	}
	b.update(func() { b.sent, b.copies = draft, 0 })
	b.await(b.ctx, 0)
	return nil
}

// places returns where the last heading is, and where the user types next.
func (b *chatBuffer) places() (heading protocol.Range, cursor protocol.Position) {
	b.mu.Lock()
	defer b.mu.Unlock()
	heading.End = document.Position(b.text, b.draftStart())
	heading.Start.Line = heading.End.Line
	return heading, endOf(b.text)
}

func endOf(file string) protocol.Position {
	return document.Position(file, len(strings.TrimSuffix(file, "\n")))
}
