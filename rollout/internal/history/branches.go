package history

import (
	"slices"

	"github.com/threadls/threadls/transcript"
)

// maxMarks is how many prompts back a branch is recognised. One that leaves
// from an earlier point reads as a continuation, so nothing is hidden.
const maxMarks = 256

// A Mark is a point between turns to which a conversation can go back.
type Mark struct {
	Keys      []Key `json:"k,omitempty"`
	Seq       int64 `json:"s"`
	Abandoned bool  `json:"a,omitzero"`
}

func (b *Builder) mark(m Mark) {
	m.Keys = slices.Clone(m.Keys)
	b.Marks = Push(b.Marks, m, maxMarks)
}

// Find returns the latest mark that has a key.
func (b *Builder) Find(key Key) (Mark, bool) {
	for _, m := range slices.Backward(b.Marks) {
		if slices.Contains(m.Keys, key) {
			return m, true
		}
	}
	return Mark{}, false
}

// Rewind takes back what follows a mark. The keys are those by which the file
// would name the end of the branch that is given up.
func (b *Builder) Rewind(to Mark, keys ...Key) {
	if b.Close(); to.Seq == 0 || to.Seq >= b.LastSeq {
		return
	}
	if len(keys) > 0 {
		b.mark(Mark{Keys: keys, Seq: b.LastSeq})
	}
	for i, m := range b.Marks {
		b.Marks[i].Abandoned = m.Abandoned || m.Seq > to.Seq
	}
	b.Marks = slices.DeleteFunc(b.Marks, func(m Mark) bool { return m.Seq == to.Seq })
	b.emit(transcript.SessionRewound{ToSeq: to.Seq})
	if to.Abandoned {
		b.Notice("The conversation returns here to a branch that it had left, whose earlier turns are shown as taken back.")
	}
}

// RewindPrompts takes back the last n prompts that stand, and all that followed them.
func (b *Builder) RewindPrompts(n int64) {
	var to Mark
	for _, m := range slices.Backward(b.Marks) {
		if !m.Abandoned && n > 0 {
			to, n = m, n-1
		}
	}
	b.Rewind(to)
}

// A Tree follows records that name their parents, and rewinds when a prompt
// continues from before an earlier one. Any other jump is bridged in file
// order: parallel calls, progress records and lost records all cause them.
type Tree struct {
	Tail []Key `json:",omitempty"` // The last step of the agent, and the records since.
	Back Mark  `json:",omitzero"`  // Where the records since that step have branched off.
}

// Step notes a record of the agent's work.
func (t *Tree) Step(id Key) { t.Tail, t.Back = append(t.Tail[:0], id), Mark{} }

// Link notes a record that is neither the agent's work nor a prompt.
func (t *Tree) Link(b *Builder, id, parent Key) {
	if parent != 0 {
		t.follow(b, parent)
	}
	if len(t.Tail) == 4 {
		t.Tail = slices.Delete(t.Tail, 1, 2)
	}
	t.Tail = append(t.Tail, id)
}

func (t *Tree) follow(b *Builder, parent Key) {
	if i := slices.Index(t.Tail, parent); i == 0 && t.Back.Seq > 0 && !slices.Contains(t.Back.Keys, parent) {
		t.Back = Mark{} // The jump was a stray record's, and the conversation goes on.
	} else if i < 0 {
		if m, ok := b.Find(parent); ok {
			t.Back = m
		}
	}
}

// Prompt begins a turn with the record id, whose parent is 0 if it has none.
func (t *Tree) Prompt(b *Builder, in transcript.Input, id, parent Key) {
	if id == 0 {
		b.Prompt(in)
		return
	}
	// A mark also holds the complement of its prompt's key: a record that is
	// merely written again is no branch.
	if t.follow(b, parent); t.Back.Seq > 0 && !slices.Contains(t.Back.Keys, ^id) {
		b.Rewind(t.Back, t.Tail...)
		t.Tail = t.Tail[:0]
	}
	if !slices.Contains(t.Tail, parent) && (parent != 0 || len(t.Tail) == 0) {
		t.Tail = append(t.Tail, parent)
	}
	b.Prompt(in, append(t.Tail, ^id)...)
	t.Step(id)
}
