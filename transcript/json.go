package transcript

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/threadls/threadls/internal/jsonx"
)

const exportVersion = 1

// An exportedEvent is an element of an export's list of all events.
type exportedEvent struct {
	Event
	// InItem says that the next item has the event's texts, and its data does not.
	InItem bool `json:"inItem,omitzero"`
}

// WriteJSON streams {version, session, rewinds, items, warnings, events}, with
// one item or event a line. The items are the conversation as it stands. The
// events add whatever else [ReadJSON] needs to give back every entry.
func WriteJSON(w io.Writer, c Conversation, o RenderOptions) (redacted int, err error) {
	r := o.redactor()
	out := newOutput(w)
	fmt.Fprintf(out, "{\"version\":%d,\n\"session\":%s,\n\"rewinds\":%s,\n\"items\":[",
		exportVersion, jsonx.MustMarshal(r.session(c)), jsonx.MustMarshal(c.Rewinds))

	// A conversation may grow between the two passes, and the lists must agree.
	entries, length := c.Entries, 0
	c.Entries = func(yield func(Entry, error) bool) {
		for e, err := range entries {
			if length++; !yield(redact(r, e), err) {
				return
			}
		}
	}
	items := jsonList{out: out}
	warnings, err := Fold(c, func(item Item) error { return items.add(item) })
	if err != nil {
		return r.count(), err
	}

	fmt.Fprintf(out, "\n],\n\"warnings\":%s,\n\"events\":[", jsonx.MustMarshal(warnings))
	events := jsonList{out: out}
	for e, err := range entries {
		if events.length == length {
			break
		}
		if err == nil {
			err = events.addEntry(e, !c.takesBack(e.Seq), r)
		}
		if err != nil {
			return r.count(), err
		}
	}
	out.put("\n]}\n")
	return r.count(), out.Flush()
}

// A jsonList writes the elements of an array, each on a line.
type jsonList struct {
	out    output
	length int
}

func (l *jsonList) add(v any) error {
	data, err := jsonx.Marshal(v)
	if err != nil {
		return err
	}
	if l.length++; l.length > 1 {
		l.out.put(",")
	}
	l.out.put("\n")
	_, err = l.out.Write(data)
	return err
}

func (l *jsonList) addEntry(e Entry, stands bool, r *redactor) (err error) {
	_, hasItem := itemOf(e.Payload)
	event := exportedEvent{InItem: hasItem && stands}
	if _, isCall := e.Payload.(ToolStarted); isCall { // The title of its approval is cut from its arguments.
		redact(r, e.Payload)
	}
	if event.InItem {
		e.Payload = withTexts(e.Payload, Item{})
	}
	e = redact(r, e)
	event.Event = Event{Seq: e.Seq, At: e.At, Type: e.Payload.EventType(), TurnID: e.TurnID, ParentCallID: e.ParentCallID}
	if event.Data, err = jsonx.Marshal(e.Payload); err != nil {
		return fmt.Errorf("event %d (%s) is damaged: %w", e.Seq, event.Type, err)
	}
	return l.add(event)
}

// withTexts returns p with the item's texts in place of its own.
func withTexts(p Payload, item Item) Payload {
	said := ""
	for _, part := range append(item.Content, item.Summary...) {
		said += part.Text
	}
	switch p := p.(type) {
	case TurnStarted:
		p.Prompt, p.Attachments = said, item.Attachments
		return p
	case MessageCompleted:
		p.Text = said
		return p
	case ThinkingCompleted:
		p.Text = said
		return p
	case ToolStarted:
		if p.Title, p.Locations, p.Input = item.Title, item.Locations, nil; item.Arguments != "" {
			p.Input = json.RawMessage(item.Arguments)
		}
		return p
	case ToolCompleted:
		if p.Output, p.Diff, p.Attachments = "", item.Diff, item.Attachments; item.Output != nil {
			p.Output = *item.Output
		}
		return p
	}
	return p
}
