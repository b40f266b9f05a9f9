// Package codex reads the rollouts of Codex, of every generation, and writes new ones.
//
// A rollout says most things twice: as a response_item for the model, and as an
// event_msg for people. Either may be missing, so both are read, and the first
// is held back where the second says it better.
package codex

import (
	"cmp"

	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/rollout/internal/history"
	"github.com/threadls/threadls/transcript"
)

// Format is that of Codex.
var Format = history.Format{
	Agent:    "codex",
	Product:  "Codex",
	Matches:  matches,
	New:      func(b *history.Builder) history.Decoder { return NewDecoder(b) },
	Branches: func() func(tape.Value) bool { return branches },
	Title:    title,
	Name:     indexedName,
	Reading:  reading,
	Remote:   func(first tape.Value) string { return first.Get("payload").Get("git").Get("repository_url").Str() },

	Roots:   roots,
	Ignored: []string{indexFile},
}

func matches(record tape.Value) bool {
	switch string(record.Get("type").Word()) {
	case "session_meta", "response_item", "event_msg", "turn_context":
		return record.Get("payload").IsObject()
	}
	return isEarlyHeader(record) || record.Get("record_type").Is("state")
}

// isEarlyHeader tells the first line of a file from before records had a payload.
func isEarlyHeader(record tape.Value) bool {
	return !record.Get("type").Exists() && record.Get("id").IsString() && record.Get("timestamp").IsString()
}

func branches(record tape.Value) bool {
	p := record.Get("payload")
	return p.Get("type").Is("thread_rolled_back") || p.Get("history_base").Exists()
}

func title(record tape.Value) history.Title {
	if p := record.Get("payload"); p.Get("type").Is("thread_name_updated") {
		return history.Title{Text: p.Get("thread_name").Str()}
	}
	return history.Title{}
}

// A Decoder reads a rollout.
type Decoder struct {
	b       *history.Builder
	path    string   // The file whose records are being read, which may be an ancestor.
	heirs   []string // The files through which that was reached, from the session's own on.
	counted map[tokens]bool

	Begun     bool      `json:",omitzero"`
	Early     bool      `json:",omitzero"` // Items are not wrapped.
	Paginated bool      `json:",omitzero"` // A command's end is an event of its own.
	Cwd       string    `json:",omitzero"`
	Replay    replay    `json:",omitzero"`
	Total     tokens    `json:",omitzero"`
	Uncounted modelCall `json:",omitzero"` // The latest call, until the running total has it.
	Ahead     bool      `json:",omitzero"` // A call has been spent that the total may yet take in.

	InTask   bool `json:",omitzero"` // A task has started and not ended.
	Prompted bool `json:",omitzero"` // It has had its prompt, so what the user says now steers it.

	Asked  echo     `json:",omitzero"`
	Said   echo     `json:",omitzero"`
	Prompt *message `json:",omitzero"` // An item that waits for its event, which tells whether it is ours.
	Answer *message `json:",omitzero"` // An event that waits for its item, which has its id.

	Scripts  []script    `json:",omitempty"`
	Itemized history.Key `json:",omitzero"` // The last call that an event gave before any item did.
}

// NewDecoder returns a decoder that writes to b.
func NewDecoder(b *history.Builder) *Decoder { return &Decoder{b: b} }

// Begin implements [history.Decoder].
func (d *Decoder) Begin(path string) {
	if !d.Begun { // Reading begins midway where threadls is about to prompt.
		d.b.Ours = d.b.Midway
	}
	d.path, d.Begun = path, true
}

// Flush implements [history.Decoder].
func (d *Decoder) Flush() {
	d.flushMessages()
	d.flushScripts()
}

// Working reports whether a task is open.
func (d *Decoder) Working() bool { return d.InTask }

// Record implements [history.Decoder].
func (d *Decoder) Record(record tape.Value) {
	b, p := d.b, record.Get("payload")
	ordinal := record.Get("ordinal")
	d.Paginated = ordinal.Exists()
	if d.Replay.Ordinal > 0 && ordinal.Int() >= d.Replay.Ordinal && len(d.heirs) == 0 {
		d.endReplay()
	}
	switch string(record.Get("type").Word()) {
	case "session_meta":
		d.meta(p)
	case "turn_context":
		d.Cwd = cmp.Or(p.Get("cwd").Str(), d.Cwd)
		b.Header.Cwd, b.Header.Model = cmp.Or(b.Header.Cwd, d.Cwd), cmp.Or(p.Get("model").Str(), b.Header.Model)
	case "token_usage_record":
		d.called(p)
	case "compacted":
		d.flushMessages()
		d.spendUncounted()
		b.Note(transcript.ContextCompacted{})
	case "response_item":
		if record.Get(history.Verbatim).Bool() {
			d.verbatim(p)
		} else {
			d.Item(p)
		}
	case "event_msg":
		b.Rename(title(record))
		d.event(p)
	default:
		if b.Header.ID == "" && isEarlyHeader(record) {
			d.meta(record)
			d.Early = true
		} else if d.Early || record.Get("record_type").Exists() {
			d.Early = true
			d.Item(record)
		}
	}
}

// meta reads a header. The first names the session; any other is an ancestor's.
func (d *Decoder) meta(p tape.Value) {
	h, id := &d.b.Header, p.Get("id").Str()
	switch {
	case len(d.heirs) > 0:
	case h.ID == "":
		h.ID, h.Cwd = id, p.Get("cwd").Str()
		h.CreatedAt = cmp.Or(p.Get("timestamp").Time(), h.CreatedAt)
		h.Model = p.Get("base_instructions").Get("provenance").Get("model").Str()
		spawn := p.Get("source").Get("subagent").Get("thread_spawn")
		if parent := p.Get("parent_thread_id").Or(spawn.Get("parent_thread_id")).Str(); parent != id {
			h.ParentID = parent
		}
		d.Cwd, d.Replay.Ordinal = h.Cwd, p.Get("subagent_history_start_ordinal").Int()
	default:
		if id != h.ID && d.b.Totals.Turns == 0 && d.Replay.Parent == "" {
			d.Replay.Parent, d.Replay.Since, d.b.Inherited, d.b.Original = id, d.b.Now.At, true, id
		}
		return
	}
	if base := p.Get("history_base"); base.Exists() {
		d.inherit(id, base)
	}
}

// Item reads something that the model was told or has said.
func (d *Decoder) Item(p tape.Value) {
	switch string(p.Get("type").Word()) {
	case "message":
		d.messageItem(p)
	case "reasoning":
		d.work()
		d.b.Think(p.Get("id").Str(), cmp.Or(history.Text(p.Get("summary")), history.Text(p.Get("content"))))
	case "function_call", "custom_tool_call", "local_shell_call", "tool_search_call":
		d.work()
		d.call(p)
	case "function_call_output", "custom_tool_call_output", "tool_search_output":
		d.work()
		d.output(p)
	case "web_search_call":
		d.work()
		d.webSearch(p)
	case "agent_message": // From another agent.
		d.work()
		d.b.Say(transcript.RoleDeveloper, p.Get("id").Str(), history.Text(p.Get("content")))
	}
}

func (d *Decoder) event(p tape.Value) {
	b := d.b
	switch string(p.Get("type").Word()) {
	case "task_started", "turn_started":
		d.endTask()
		b.Close()
		d.InTask, b.NativeTurn = true, p.Get("turn_id").Str()
		d.Replay.Decided = d.judgeTurn(p.Get("turn_id").Str())
	case "task_complete", "turn_complete":
		d.endTask()
		if e := p.Get("error"); e.Exists() {
			b.FailWith(failure(e, b.Now.At))
		} else {
			b.End(transcript.TurnDone)
		}
	case "turn_aborted":
		d.endTask()
		b.End(transcript.TurnInterrupted)
	case "thread_rolled_back":
		d.endTask()
		b.RewindPrompts(p.Get("num_turns").Int())
	case "token_count":
		d.count(p.Get("info"))
	case "user_message":
		d.promptEvent(p, p.Get("message"))
	case "agent_message":
		d.answerEvent("", p.Get("message").Str())
	case "patch_apply_end":
		if id := p.Get("call_id").Str(); b.Call(id) != nil || len(d.Scripts) > 0 {
			d.patchEvent(id, p)
		}
	case "item_completed":
		if item := p.Get("item"); b.Live && d.isOver(p.Get("turn_id")) && item.Get("type").Is("CommandExecution") && !item.Get("source").Is("user_shell") {
			b.Note(commandResult(item))
		} else {
			d.itemEvent(item)
		}
	}
}

// isOver reports whether a turn is known to have ended.
func (d *Decoder) isOver(turnID tape.Value) bool {
	if current := cmp.Or(d.b.NativeTurn, d.b.Turn.Native); current != "" {
		return !turnID.Is(current)
	}
	return d.b.Turn.ID == ""
}

func (d *Decoder) itemEvent(item tape.Value) {
	switch id := item.Get("id").Str(); string(item.Get("type").Word()) {
	case "UserMessage":
		d.promptEvent(item, item.Get("content"))
	case "AgentMessage":
		d.answerEvent(id, history.Text(item.Get("content")))
	case "CommandExecution":
		d.commandEvent(id, item)
	case "FileChange":
		d.patchEvent(id, item)
	}
}

func (d *Decoder) endTask() {
	d.Flush()
	d.InTask, d.Prompted, d.Asked, d.Said = false, false, echo{}, echo{}
}
