package history

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/rollout/internal/source"
	"github.com/threadls/threadls/transcript"
	"github.com/threadls/threadls/transcript/redact"
)

// TitleLength is the most characters that a title has.
const TitleLength = 80

// A Builder emits the entries of one session.
type Builder struct {
	Header  Header // Its title is the first prompt.
	Title   Title  `json:",omitzero"`
	Totals  transcript.Totals
	Context transcript.Context
	LastSeq int64

	Ours       bool   `json:",omitzero"` // What is read now is part of a turn that threadls ran.
	Inherited  bool   `json:",omitzero"` // What is read now was paid for by another session.
	Original   string `json:",omitzero"` // The id of that session, if the file tells.
	NativeTurn string `json:",omitzero"` // The agent's own id for the next turn that begins.
	Midway     bool   `json:",omitzero"` // Reading began in the middle of the file.

	Turn   Turn     `json:",omitzero"`
	Calls  []Call   `json:",omitempty"` // Those that are open.
	Ended  []Key    `json:",omitempty"` // The last few calls that ended.
	Marks  []Mark   `json:",omitempty"`
	Last   Position // That of the last entry, at which a turn is closed if no record does so.
	Damage []Damage `json:",omitempty"` // Found before the session began.

	Now Position // That of the record being read.

	Live  bool        `json:"-"` // The result of a command that has outlived its turn is wanted.
	Under string      `json:"-"` // The call whose subagent wrote the record being read.
	Emit  func(Entry) `json:"-"`
}

// A Position is a record's place and time.
type Position struct {
	Place Place
	At    time.Time
}

// A Turn is the turn that is open, if its ID is set.
type Turn struct {
	ID     string
	Usage  transcript.Usage
	Ours   bool   `json:",omitzero"`
	Native string `json:",omitzero"`
}

// Damage is a part of a file that could not be read.
type Damage struct {
	Place Place
	Text  string
}

// Feed passes a record of the file at path, or "" for the session's own, to d.
func (b *Builder) Feed(d Decoder, path string, r source.Record) {
	b.Now.Place, b.Under = Place{path, r.Offset}, ""
	if r.Damage != "" {
		b.Notice(fmt.Sprintf("The history file has %s %s, which was skipped.", r.Damage, r.Where()))
		return
	}
	b.SetTime(r.Value.Get("timestamp"))
	d.Record(r.Value)
}

// SetTime takes the time of what follows from v, if that is a time.
func (b *Builder) SetTime(v tape.Value) { b.MoveTo(v.Time()) }

// MoveTo sets the time of what follows, unless it is zero.
func (b *Builder) MoveTo(at time.Time) {
	if !at.IsZero() {
		b.Now.At, b.Header.UpdatedAt = at, at
		b.Header.CreatedAt = cmp.Or(b.Header.CreatedAt, at)
	}
}

// At runs f as if the record at p were being read.
func (b *Builder) At(p Position, f func()) {
	now := b.Now
	b.Now = p
	f()
	b.Now = now
}

func (b *Builder) emit(p transcript.Payload) {
	b.LastSeq++
	b.Last = b.Now
	e := transcript.Entry{Seq: b.LastSeq, At: b.Now.At, TurnID: b.Turn.ID, ParentCallID: b.Under, Payload: p}
	var original string
	if b.Inherited {
		original = b.Original
	}
	b.Emit(Entry{e, b.Now.Place, b.Turn.Ours, original, b.Turn.Native})
}

// create emits the first event, and what had to wait for it. It is put off
// until there is a conversation, by when a file has named its folder.
func (b *Builder) create() {
	if b.LastSeq > 0 {
		return
	}
	b.At(Position{At: b.Header.CreatedAt}, func() {
		b.emit(transcript.SessionCreated{Agent: b.Header.Agent, Cwd: b.Header.Cwd, Settings: transcript.Settings{Model: b.Header.Model}})
		if b.Title.Text != "" {
			b.emit(transcript.SessionRenamed{Title: b.Title.Text})
		}
		for _, d := range b.Damage {
			b.Now.Place = d.Place
			b.emit(transcript.Notice{Text: d.Text})
		}
	})
	b.Damage = nil
}

// Notice tells the reader of a fault in the file.
func (b *Builder) Notice(message string) {
	if b.LastSeq == 0 {
		b.Damage = Push(b.Damage, Damage{b.Now.Place, message}, 8)
		return
	}
	b.emit(transcript.Notice{Text: message})
}

// Rename gives the session a title, unless it has a better one.
func (b *Builder) Rename(t Title) {
	if t.Text = redact.Title(t.Text, TitleLength); t.replaces(b.Title) {
		if b.Title = t; b.LastSeq > 0 {
			b.emit(transcript.SessionRenamed{Title: t.Text})
		}
	}
}

// Prompt closes any open turn and begins a person's. If the file can branch
// here, the keys are those by which it will name the point before the prompt.
func (b *Builder) Prompt(in transcript.Input, keys ...Key) {
	b.Close()
	b.create()
	b.mark(Mark{Keys: keys, Seq: b.LastSeq})
	// A command such as /clear says less about a session than what follows it.
	if title := b.Header.Title; title == "" || isCommand(title) && !isCommand(in.Prompt) {
		b.Header.Title = cmp.Or(redact.Title(in.Request(), TitleLength), title)
	}
	b.begin(in, transcript.OriginUser)
}

// Shell begins the turn of a command that a person has run in the agent's program, unless a turn is open.
// The file does not count that among its prompts.
func (b *Builder) Shell(command string) {
	if b.Turn.ID == "" {
		b.create()
		b.begin(transcript.Input{Prompt: "!" + command}, transcript.OriginUser)
	}
}

func isCommand(prompt string) bool {
	return strings.HasPrefix(prompt, "/") && !strings.ContainsAny(prompt[1:], "/ \n")
}

func (b *Builder) begin(in transcript.Input, origin transcript.Origin) {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %d %d", b.Header.ID, b.LastSeq, b.Now.At.UnixMilli()))
	sum[6], sum[8] = sum[6]&0x0f|0x80, sum[8]&0x3f|0x80 // A UUID of version 8.
	b.Turn = Turn{ID: uuid.UUID(sum[:16]).String(), Ours: b.Ours, Native: b.NativeTurn}
	b.NativeTurn = ""
	b.Totals.Turns++
	b.emit(transcript.TurnStarted{Input: in, Origin: origin, External: true})
}

// Add emits p within a turn, which is the agent's own if none is open.
func (b *Builder) Add(p transcript.Payload) {
	if b.Turn.ID == "" {
		under := b.Under
		b.Under = ""
		b.create()
		b.begin(transcript.Input{}, transcript.OriginAgent)
		b.Under = under
	}
	b.emit(p)
}

// Note emits p within the open turn or between turns, unless no session has begun.
func (b *Builder) Note(p transcript.Payload) {
	if b.LastSeq > 0 {
		b.emit(p)
	}
}

// Say emits a message, unless it is empty. It needs no id.
func (b *Builder) Say(role transcript.Role, id, message string) {
	if message != "" {
		b.Add(transcript.MessageCompleted{Role: role, Streamed: b.item(id, message)})
	}
}

// Steer emits what a person has added to the open turn, unless that is empty. It needs no id.
func (b *Builder) Steer(id string, in transcript.Input) {
	if !Empty(in) {
		b.Add(transcript.MessageCompleted{Role: transcript.RoleUser, Streamed: b.item(id, in.Prompt), Attachments: in.Attachments})
	}
}

// Think is like Say, for reasoning.
func (b *Builder) Think(id, thought string) {
	if thought != "" {
		b.Add(transcript.ThinkingCompleted{Streamed: b.item(id, thought)})
	}
}

func (b *Builder) item(id, content string) transcript.Streamed {
	if id == "" {
		id = b.NewID("item")
	}
	return transcript.Streamed{ItemID: id, Text: content}
}

// NewID returns an id for the next entry, for which the file has none.
func (b *Builder) NewID(kind string) string {
	return kind + "_" + strconv.FormatInt(b.Now.Place.Offset, 10) + "_" + strconv.FormatInt(b.LastSeq, 10)
}

// Spend counts tokens that have not been counted before. A zero context is unknown, and
// with no model, or no size of its call, they are taken for one call of the session's model.
func (b *Builder) Spend(p transcript.UsageUpdated) {
	p.Model, p.CallInput = cmp.Or(p.Model, b.Header.Model), cmp.Or(p.CallInput, p.Usage.InputTokens)
	if b.Inherited || p.Usage == (transcript.Usage{}) {
		p = transcript.UsageUpdated{Context: p.Context}
	}
	u, c := p.Usage, p.Context
	if c.Tokens == 0 || b.Under != "" {
		c = b.Context
	}
	if b.LastSeq == 0 || u == (transcript.Usage{}) && c == b.Context {
		return
	}
	if b.Turn.ID != "" {
		b.Turn.Usage = b.Turn.Usage.Add(u)
	}
	b.Totals.Usage, b.Context, p.Context = b.Totals.Usage.Add(u), c, c
	b.emit(p)
}

// Close closes the open turn, which no record has ended.
func (b *Builder) Close() {
	b.At(b.Last, func() { b.End(transcript.TurnDone) })
}

// End closes the open turn and its calls. With a call open it has not completed.
func (b *Builder) End(status transcript.TurnStatus) {
	if len(b.Calls) > 0 && status == transcript.TurnDone {
		status = transcript.TurnInterrupted
	}
	b.end(transcript.TurnCompleted{Status: status})
}

// Fail closes the open turn as failed.
func (b *Builder) Fail(message string) {
	b.FailWith(&transcript.Failure{Code: transcript.FailModel, Message: message})
}

// FailWith is [Builder.Fail] for a failure whose kind the file tells.
func (b *Builder) FailWith(failure *transcript.Failure) {
	failure.Message = cmp.Or(failure.Message, "The model call failed.")
	b.end(transcript.TurnCompleted{Status: transcript.TurnFailed, Error: failure})
}

func (b *Builder) end(p transcript.TurnCompleted) {
	if b.Turn.ID == "" {
		return
	}
	for _, c := range slices.Clone(b.Calls) {
		b.Complete(transcript.ToolCompleted{CallID: c.ID, Status: cmp.Or(c.Status, transcript.ToolInterrupted), Output: c.Output})
	}
	if p.Status == transcript.TurnFailed {
		b.Totals.Errors++
	}
	p.Usage, b.Under = b.Turn.Usage, ""
	b.emit(p)
	b.Turn = Turn{}
}
