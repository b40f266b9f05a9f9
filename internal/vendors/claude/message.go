// Package claude holds what Claude Code's live stream and its history files
// have in common: the shape of messages, and the meaning of its tools.
package claude

import (
	"encoding/json"
	"math"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"unicode/utf16"

	"golang.org/x/text/unicode/norm"

	"github.com/threadls/threadls/internal/jsonx"
)

// A Message is one of the Messages API.
type Message struct {
	ID      string  `json:"id"`
	Model   string  `json:"model"`
	Content Content `json:"content"`
}

// SyntheticModel marks a message that Claude Code wrote itself.
const SyntheticModel = "<synthetic>"

// pasteMarkup matches the tags that the terminal program puts around a long paste, and the lines that it adds for them.
var pasteMarkup = regexp.MustCompile(`(?:\A\n+)?<pasted_content id="\w+">\n|\n</pasted_content id="\w+">(?:\n\z)?`)

// WithoutPasteMarkup returns a prompt as the person gave it.
func WithoutPasteMarkup(prompt string) string {
	if !strings.Contains(prompt, "<pasted_content id=") {
		return prompt
	}
	return pasteMarkup.ReplaceAllString(prompt, "")
}

// Content is a list of blocks. A plain string decodes as one text block.
type Content []Block

// A Block is text, thinking, an image, a tool call or its result.
type Block struct {
	Type      string          `json:"type"`
	Text      string          `json:"text,omitempty"`
	Thinking  string          `json:"thinking,omitempty"`
	ID        string          `json:"id,omitempty"`
	Name      string          `json:"name,omitempty"`
	Input     json.RawMessage `json:"input,omitzero"`
	ToolUseID string          `json:"tool_use_id,omitempty"`
	Content   Content         `json:"content,omitzero"`
	IsError   bool            `json:"is_error,omitzero"`
	Source    *Image          `json:"source,omitempty"`
}

// An Image is the source of an image block.
type Image struct {
	Type      string `json:"type"`
	MediaType string `json:"media_type"`
	Data      string `json:"data"`
}

// UnmarshalJSON implements [json.Unmarshaler]. Content of any other shape,
// which hosted tools return, becomes text.
func (c *Content) UnmarshalJSON(data []byte) error {
	switch {
	case data[0] == '"':
		*c = Content{{Type: "text", Text: jsonx.Peek[string](data)}}
	case data[0] == 'n':
	case data[0] != '[' || jsonx.Unmarshal(data, (*[]Block)(c)) != nil:
		*c = Content{{Type: "text", Text: string(data)}}
	}
	return nil
}

// Text joins the text blocks, with a mark for each image.
func (c Content) Text() string {
	var parts []string
	for _, b := range c {
		switch b.Type {
		case "text":
			parts = append(parts, b.Text)
		case "image":
			parts = append(parts, "[image]")
		}
	}
	return strings.Join(parts, "\n")
}

// ItemID names a block of a message, alike in the stream and in the file.
func ItemID(messageID string, index int) string { return messageID + ":" + strconv.Itoa(index) }

// SessionFile returns where Claude Code keeps a session that began in cwd,
// which must be free of links.
func SessionFile(configDir, cwd, id string) string {
	return filepath.Join(configDir, "projects", projectFolder(runtime.GOOS, cwd), id+".jsonl")
}

func projectFolder(system, cwd string) string {
	if system == "darwin" { // Only there does Claude Code join a letter and its accent.
		cwd = norm.NFC.String(cwd)
	}
	const longest = 200
	var hash int32
	var folder []byte
	for _, unit := range utf16.Encode([]rune(cwd)) {
		hash = hash*31 + int32(unit)
		if lower := unit | 0x20; (lower < 'a' || lower > 'z') && (unit < '0' || unit > '9') {
			unit = '-'
		}
		folder = append(folder, byte(unit))
	}
	if len(folder) > longest {
		folder = strconv.AppendInt(append(folder[:longest], '-'), int64(math.Abs(float64(hash))), 36)
	}
	return string(folder)
}
