// Package history turns what a format's decoder finds into well-formed session
// events: numbered, inside turns, and with every call answered once.
//
// A decoder never looks ahead, and all that it or the [Builder] remembers can be
// encoded as JSON. That is why a file reads the same in pieces as at once.
package history

import (
	"hash/crc32"
	"slices"
	"strings"
	"time"

	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/internal/vendors"
	"github.com/threadls/threadls/transcript"
)

// A Decoder reads the records of one file. Its exported fields are its state.
type Decoder interface {
	// Begin precedes each run of records. The decoder may read other files from then on.
	Begin(path string)
	// Record skips what it does not understand.
	Record(record tape.Value)
	// Flush emits what was held back in case a later record explained it.
	Flush()
}

// A Header says which session a file holds.
type Header struct {
	Agent, ID, Cwd, Title, Model string
	CreatedAt, UpdatedAt         time.Time
	ParentID, ParentCallID       string
	Partial                      bool `json:",omitzero"`
}

// A Title is a name that was given to a session.
type Title struct {
	Text      string `json:",omitzero"`
	Generated bool   `json:",omitzero"` // A model chose it.
}

// replaces reports whether t, which came later, counts instead of old.
func (t Title) replaces(old Title) bool {
	return t.Text != "" && t != old && (!t.Generated || old.Generated || old.Text == "")
}

// A Place is where a record begins.
type Place struct {
	Path   string `json:",omitzero"` // Empty for the file being read.
	Offset int64
}

// An Entry is an event and where it came from.
type Entry struct {
	transcript.Entry
	Place      Place
	Ours       bool
	Original   string
	NativeTurn string
}

// A Key stands for an id or a text, to keep state small. That of "" is 0.
type Key uint32

// KeyOf returns the key of s.
func KeyOf[S string | []byte](s S) Key { return Key(crc32.ChecksumIEEE([]byte(s))) }

// Push appends v to a list that keeps only its last n elements.
func Push[T any](list []T, v T, n int) []T {
	if len(list) >= n {
		list = slices.Delete(list, 0, len(list)-n+1)
	}
	return append(list, v)
}

// Text returns content that is a string or a list of parts, with a mark for each image.
func Text(content tape.Value) string {
	if content.IsString() {
		return content.Str()
	}
	var texts []string
	for part := range content.Items() {
		if text := part.Get("text").Str(); text != "" {
			texts = append(texts, text)
		} else if kind := part.Get("type"); kind.Is("image") || kind.Is("input_image") {
			texts = append(texts, "[image]")
		}
	}
	return strings.Join(texts, "\n")
}

// AddImage attaches an image given in base64, unless that is damaged.
func AddImage(in *transcript.Input, mimeType, encoded string) {
	in.Attachments = append(in.Attachments, vendors.Image(mimeType, encoded)...)
}

// AddText adds a line to a prompt.
func AddText(in *transcript.Input, text string) {
	if in.Prompt != "" && text != "" {
		in.Prompt += "\n"
	}
	in.Prompt += text
}

// Empty reports whether a prompt has neither text nor attachments.
func Empty(in transcript.Input) bool { return in.Prompt == "" && len(in.Attachments) == 0 }

// ExitCode returns the number that v holds, or nil.
func ExitCode(v tape.Value) *int {
	if !v.Exists() {
		return nil
	}
	return new(int(v.Int()))
}

// Millis returns the time of a count of Unix milliseconds, or the zero time for one that is no date of our era.
func Millis(count int64) time.Time {
	if count <= 0 || count > 1e13 {
		return time.Time{}
	}
	return time.UnixMilli(count).UTC()
}

// Stateless completes a [Decoder] that needs no other file, and holds nothing back.
type Stateless struct{}

// Begin implements [Decoder].
func (Stateless) Begin(string) {}

// Flush implements [Decoder].
func (Stateless) Flush() {}

// AddDataURL attaches the image in a data: URL, and reports whether it was one.
func AddDataURL(in *transcript.Input, url string) bool {
	mimeType, data, ok := strings.Cut(strings.TrimPrefix(url, "data:"), ";base64,")
	if ok = ok && strings.HasPrefix(mimeType, "image/"); ok {
		AddImage(in, mimeType, data)
	}
	return ok
}

// CutTag returns what lies before, in and after an element such as <tag mode="act">…</tag>. The element ends
// with the last closing tag, since what a person has typed into it may have such tags too.
func CutTag(s, tag string) (before, inside, after string, found bool) {
	before, rest, found := strings.Cut(s, "<"+tag)
	attributes, rest, closed := strings.Cut(rest, ">")
	end := strings.LastIndex(rest, "</"+tag+">")
	if !found || !closed || end < 0 || attributes != "" && attributes[0] != ' ' {
		return s, "", "", false
	}
	return before, strings.Trim(rest[:end], "\n"), rest[end+len(tag)+len("</>"):], true
}
