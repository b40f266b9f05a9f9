//go:build unix

package harness

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf16"

	"github.com/threadls/threadls/internal/client"
	"github.com/threadls/threadls/internal/editor"
	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/session/wire"
	"github.com/threadls/threadls/transcript"
	"github.com/threadls/threadls/transcript/view"
)

// An Editor is a fake one, on a real `threadls serve`. It fails the test if the
// notifications that it gets break the contract.
type Editor struct {
	*editor.Editor
	world *World

	mu      sync.Mutex
	changed chan struct{} // Closed and replaced with each notification.
	methods []string
	params  []string // Of the same notifications.
	events  []transcript.Event
	awaited int // Events before this index have been passed over by Await.
	lastSeq map[string]int64
	live    map[string][]uint16
	arrived map[string][]arrival
	ended   map[string]bool // Items and turns.
	states  []transcript.Session
	items   map[string]view.Item // Of a [Viewer], by key.
}

// An arrival is how long an item's live text was at some time.
type arrival struct {
	at    time.Time
	units int
}

// Editor opens an editor on the workspace.
func (w *World) Editor() *Editor { return w.EditorWith(Binary()) }

// EditorWith opens one whose server is another threadls than the one under test.
func (w *World) EditorWith(program string) *Editor {
	return w.open(program, editor.Options{Name: "fake editor"})
}

// PlainEditor opens one that knows nothing of threadls.
func (w *World) PlainEditor() *Editor {
	return w.open(Binary(), editor.Options{Name: "plain editor", Plain: true})
}

func (w *World) open(program string, options editor.Options) *Editor {
	w.T.Helper()
	e := &Editor{world: w, changed: make(chan struct{}), lastSeq: map[string]int64{}, live: map[string][]uint16{}, arrived: map[string][]arrival{}, ended: map[string]bool{}, items: map[string]view.Item{}}
	options.Notify = e.notified
	server := w.Command(program, "serve")
	server.Stderr = os.Stderr
	var err error
	e.Editor, err = editor.Start(w.T.Context(), server, options)
	w.must(err)
	w.T.Cleanup(func() {
		if e.Kill(); w.T.Failed() {
			w.T.Logf("the editor saw:\n%s", e.dump())
		}
	})
	// It connects in the background, which must not outlast the test.
	if options.Answer == nil {
		Do(e, command.List, command.ListArgs{Filter: wire.Filter{Limit: 1}})
	} else { // That would open a page.
		Do(e, command.Complete, command.CompleteArgs{})
	}
	return e
}

func (e *Editor) notified(method string, params json.RawMessage) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.methods, e.params = append(e.methods, method), append(e.params, text.Head(string(params), 4<<10))
	switch method {
	case command.NotifyEvent:
		e.event(jsonx.Peek[transcript.Event](params))
	case command.NotifyDelta:
		d := jsonx.Peek[transcript.Delta](params)
		if e.ended[d.ItemID] {
			e.world.T.Errorf("a delta of %s came after its end", d.ItemID)
		}
		known := e.live[d.ItemID]
		known = append(known, make([]uint16, max(0, d.Offset-len(known)))...)
		e.live[d.ItemID] = append(known[:d.Offset], utf16.Encode([]rune(d.Text))...)
		e.arrived[d.ItemID] = append(e.arrived[d.ItemID], arrival{time.Now(), len(e.live[d.ItemID])})
	case command.NotifyItems:
		e.update(params)
	case command.NotifySessionChanged:
		e.states = append(e.states, jsonx.Peek[command.SessionResult](params).Session)
	}
	close(e.changed)
	e.changed = make(chan struct{})
}

func (e *Editor) event(event transcript.Event) {
	if last := e.lastSeq[event.SessionID]; last != 0 && event.Seq != last+1 {
		e.world.T.Errorf("event %d came after event %d", event.Seq, last)
	}
	e.lastSeq[event.SessionID] = event.Seq
	e.events = append(e.events, event)
	var id string
	switch p, _ := event.Payload(); p := p.(type) {
	case transcript.MessageCompleted:
		id = p.ItemID
	case transcript.ThinkingCompleted:
		id = p.ItemID
	case transcript.ToolCompleted:
		id = p.CallID
	case transcript.TurnCompleted:
		id = event.TurnID
	case transcript.AgentRaw:
		e.world.T.Errorf("the adapter does not know a message of the pinned agent: %s", p.Text)
	}
	if e.ended[id] {
		e.world.T.Errorf("%s ended twice, the second time in event %d", id, event.Seq)
	}
	e.ended[id] = id != ""
}

func (e *Editor) dump() string {
	var b strings.Builder
	for _, event := range e.Events() {
		fmt.Fprintf(&b, "%3d %s %s %s\n", event.Seq, event.Type, event.ParentCallID, text.Head(string(event.Data), 400))
	}
	return b.String()
}

// until returns once holds, which is called with the lock held, is true.
func (e *Editor) until(what string, holds func() bool) {
	e.world.T.Helper()
	for deadline := time.After(Patience); ; {
		e.mu.Lock()
		done, changed := holds(), e.changed
		e.mu.Unlock()
		if done {
			return
		}
		select {
		case <-changed:
		case <-deadline:
			e.world.T.Fatalf("gave up waiting for %s", what)
		}
	}
}

// Try runs a command.
func Try[A, R any](e *Editor, cmd command.Command[A, R], args A) (R, error) {
	ctx, cancel := context.WithTimeout(e.world.T.Context(), Patience)
	defer cancel()
	return client.Do(ctx, e, cmd, args)
}

// AwaitDaemon waits until the editor has found the successor of a daemon that was killed.
func (e *Editor) AwaitDaemon() {
	e.world.Eventually("the editor has a daemon", func() bool {
		_, err := Try(e, command.Complete, command.CompleteArgs{})
		return err == nil
	})
}

// Do runs a command that must succeed.
func Do[A, R any](e *Editor, cmd command.Command[A, R], args A) R {
	e.world.T.Helper()
	result, err := Try(e, cmd, args)
	if err != nil {
		e.world.T.Fatalf("%s: %v", cmd.ID(), err)
	}
	return result
}

// Refused runs a command that must fail with a code, and a message that has the given words.
func Refused[A, R any](e *Editor, cmd command.Command[A, R], args A, code fault.Code, words string) {
	e.world.T.Helper()
	if _, err := Try(e, cmd, args); fault.CodeOf(err) != code || !strings.Contains(err.Error(), words) {
		e.world.T.Errorf("%s gave %s: %v\nwant %s with %q", cmd.ID(), fault.CodeOf(err), err, code, words)
	}
}

// Await returns the next event of a type, passing over those before it. It does
// not wait beyond the end of a turn that has failed.
func Await[P transcript.Payload](e *Editor) (P, transcript.Event) {
	e.world.T.Helper()
	var p P
	var found transcript.Event
	e.until(p.EventType(), func() bool {
		for e.awaited < len(e.events) {
			found = e.events[e.awaited]
			e.awaited++
			if found.Type == p.EventType() || found.Type == "turn.completed" && jsonx.Peek[transcript.TurnCompleted](found.Data).Status == transcript.TurnFailed {
				return true
			}
		}
		return false
	})
	if found.Type != p.EventType() {
		e.world.T.Fatalf("the turn failed while waiting for %s: %s", p.EventType(), found.Data)
	}
	return jsonx.Peek[P](found.Data), found
}

// All returns the data of every event of a type that has arrived.
func All[P transcript.Payload](e *Editor) (all []P) {
	var p P
	for _, event := range e.Events() {
		if event.Type == p.EventType() {
			all = append(all, jsonx.Peek[P](event.Data))
		}
	}
	return all
}

// Events returns those that have arrived.
func (e *Editor) Events() []transcript.Event {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.events)
}

// LiveItems returns the ids of the items whose deltas have arrived.
func (e *Editor) LiveItems() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Collect(maps.Keys(e.live))
}

// Live returns an item's live text: all of it, and as it was some time before its last delta.
func (e *Editor) Live(itemID string, before time.Duration) (all, earlier string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	units, arrivals := e.live[itemID], e.arrived[itemID]
	for _, a := range arrivals {
		if arrivals[len(arrivals)-1].at.Sub(a.at) >= before {
			earlier = string(utf16.Decode(units[:min(a.units, len(units))]))
		}
	}
	return string(utf16.Decode(units)), earlier
}

// Methods returns the method of each notification that has arrived.
func (e *Editor) Methods() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.methods)
}

// AwaitNotification waits until one has arrived whose parameters hold the given words.
func (e *Editor) AwaitNotification(method, words string) {
	e.world.T.Helper()
	e.until(method+" with "+words, func() bool {
		for i, params := range e.params {
			if e.methods[i] == method && strings.Contains(params, words) {
				return true
			}
		}
		return false
	})
}

// AwaitLive waits until the deltas of some item spell text that holds the given words.
func (e *Editor) AwaitLive(words string) {
	e.world.T.Helper()
	e.until("live text with "+text.Line(words, 80), func() bool {
		for _, units := range e.live {
			if strings.Contains(string(utf16.Decode(units)), words) {
				return true
			}
		}
		return false
	})
}

// AwaitStatus waits until the latest threadls/sessionChanged has a status.
func (e *Editor) AwaitStatus(status transcript.Status) (s transcript.Session) {
	e.world.T.Helper()
	e.until("the status "+string(status), func() bool {
		if len(e.states) > 0 {
			s = e.states[len(e.states)-1]
		}
		return s.Status == status
	})
	return s
}

// Start starts a session in a mode, and sends a prompt unless that is empty.
func (e *Editor) Start(mode transcript.Mode, prompt string) transcript.Session {
	e.world.T.Helper()
	return Do(e, command.Start, command.StartArgs{Settings: transcript.Settings{Mode: mode}, Prompt: prompt}).Session
}

// Join subscribes to a session from its first event.
func (e *Editor) Join(sessionID string) transcript.Session {
	e.world.T.Helper()
	return Do(e, command.Subscribe, command.SubscribeArgs{Target: command.Target{SessionID: sessionID}, AfterSeq: new(int64)}).Session
}

// Get returns the current session.
func (e *Editor) Get() transcript.Session {
	e.world.T.Helper()
	return Do(e, command.Get, command.Target{}).Session
}

// Prompt sends a prompt to the current session.
func (e *Editor) Prompt(prompt string) (turnID string) {
	e.world.T.Helper()
	return Do(e, command.Prompt, command.PromptArgs{Text: prompt}).TurnID
}

// Turn sends a prompt, and waits for its turn to complete.
func (e *Editor) Turn(prompt string) transcript.TurnCompleted {
	e.world.T.Helper()
	e.Prompt(prompt)
	return e.AwaitEnd(transcript.TurnDone)
}

// AwaitEnd waits for the next end of a turn, which must have a status.
func (e *Editor) AwaitEnd(status transcript.TurnStatus) transcript.TurnCompleted {
	e.world.T.Helper()
	end, _ := Await[transcript.TurnCompleted](e)
	if end.Status != status {
		e.world.T.Fatalf("the turn ended as %s (%v), want %s", end.Status, end.Error, status)
	}
	return end
}

// Decide waits for the next approval and answers it.
func (e *Editor) Decide(decision transcript.Decision) transcript.ApprovalRequested {
	e.world.T.Helper()
	a, _ := Await[transcript.ApprovalRequested](e)
	Do(e, command.Approve, command.ApproveArgs{ApprovalID: a.ApprovalID, Decision: decision})
	return a
}
