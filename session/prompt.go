package session

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/threadls/threadls/internal/environ"
	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/mention"
	"github.com/threadls/threadls/internal/vendors"
	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/session/internal/policy"
	"github.com/threadls/threadls/transcript"
)

const (
	maxPromptBytes     = 2 << 20
	maxAttachmentBytes = 20 << 20
	maxAttachments     = 64
	maxRequestIDBytes  = 256
)

// A Prompt is what a client sends to begin a turn.
type Prompt struct {
	Text        string // What the user typed.
	Quoted      string // Text from elsewhere. It follows Text, and is never a mention or a command.
	Attachments []Attachment
	Mentions    bool          // Also attach the files that the text names as @path.
	RequestID   string        // Sending it again gives the first turn instead of a new one.
	Timeout     time.Duration // From the turn's start, if not zero.
	origin      transcript.Origin
}

// whole returns all of the prompt's text.
func (p Prompt) whole() string {
	if p.Text == "" || p.Quoted == "" {
		return p.Text + p.Quoted
	}
	return p.Text + "\n\n" + p.Quoted
}

// command returns the text that may run a skill or a slash command.
func (p Prompt) command() string {
	if p.isLiteral() {
		return ""
	}
	return p.whole()
}

func (p Prompt) isLiteral() bool { return p.Quoted != "" && strings.TrimSpace(p.Text) == "" }

// An Attachment is a file, a selection or an image to send with a prompt.
type Attachment struct {
	Type      transcript.AttachmentType `json:"type,omitempty"`     // Inferred from the other fields if left out.
	Path      string                    `json:"path,omitempty"`     // Absolute, or relative to the session's cwd. Unless text or data is given, it is read now, with any editor's unsaved changes.
	Text      *string                   `json:"text,omitempty"`     // The text as the user sees it.
	StartLine int                       `json:"startLine,omitzero"` // The first line of a selection, from 1.
	EndLine   int                       `json:"endLine,omitzero"`   // The last line of a selection.
	Data      []byte                    `json:"data,omitempty"`     // A PNG, JPEG, GIF or WebP image.
	MimeType  string                    `json:"mimeType,omitempty"` // Accepted, but the content decides.
}

// A checkedPrompt is one that the agent can take, with its attachments read.
type checkedPrompt struct {
	Prompt
	contents  []transcript.Attachment
	setup     setup
	mayChange bool // A skill or a hook may rewrite it.
}

func checkText(text string, traits agent.Traits) error {
	if len(text) > maxPromptBytes {
		return fault.New(fault.TooLarge, "the text has %d bytes, over the limit of 2 MiB; put it in a file for the agent to read", len(text))
	}
	return checkChars(utf8.RuneCountInString(text), traits)
}

func checkChars(count int, traits agent.Traits) error {
	if limit := traits.MaxPromptChars; limit > 0 && count > limit {
		return fault.New(fault.TooLarge, "the prompt has %d characters, over the limit of %d that %s has; put it in a file for the agent to read", count, limit, traits.Title)
	}
	return nil
}

func (p Prompt) check(traits agent.Traits, rules policy.Policy, env environ.Env, editors Editors) (checked checkedPrompt, err error) {
	cwd := rules.Workspace
	if p.Mentions && len(p.Text) <= maxPromptBytes {
		p.Attachments = append(slices.Clip(p.Attachments), mentioned(p.Text, cwd, env, editors)...)
	}
	command, _, isCommand := agent.SlashCommand(p.command())
	switch {
	case strings.TrimSpace(p.whole()) == "" && len(p.Attachments) == 0:
		return checked, fault.New(fault.InvalidInput, "the prompt is empty")
	case p.Timeout < 0:
		return checked, fault.New(fault.InvalidInput, "timeoutMs must not be negative")
	case len(p.RequestID) > maxRequestIDBytes:
		return checked, fault.New(fault.TooLarge, "requestId is longer than the limit of %d bytes", maxRequestIDBytes)
	case len(p.Attachments) > maxAttachments:
		return checked, fault.New(fault.TooLarge, "the prompt has %d attachments, over the limit of %d", len(p.Attachments), maxAttachments)
	case isCommand && slices.Contains(traits.TerminalOnly, command):
		return checked, fault.New(fault.Unsupported, "%s", agent.TerminalOnlyHint(traits.Title, command))
	}
	if err := checkText(p.whole(), traits); err != nil {
		return checked, err
	}
	checked.Prompt = p
	for _, a := range p.Attachments {
		if a.Path != "" {
			read := transcript.ToolStarted{Name: "attachment", Kind: transcript.KindRead, Locations: []transcript.Location{{Path: env.Expand(cwd, a.Path)}}}
			if denial, forbidden := rules.Forbids(read); forbidden {
				return checked, fault.New(fault.Denied, "%s cannot be attached, because of the rule: %s. Leave it out of the prompt", vendors.Short(cwd, read.Locations[0].Path), denial.Rules[0])
			}
		}
		content, err := a.read(cwd, env, editors)
		if err != nil {
			return checked, err
		}
		if content.Type == transcript.AttachImage && !traits.Images {
			return checked, fault.New(fault.Unsupported, "%s takes no images", traits.Title)
		}
		checked.contents = append(checked.contents, content)
	}
	count := 0
	for _, b := range (agent.Prompt{Text: p.whole(), Attachments: checked.contents}).Blocks() {
		count += utf8.RuneCountInString(b.Text)
	}
	return checked, checkChars(count, traits)
}

// mentioned returns the files that a prompt names. Any other @word is only a word.
func mentioned(prompt, cwd string, env environ.Env, editors Editors) (files []Attachment) {
	for _, m := range mention.Find(prompt) {
		a := Attachment{Path: env.Expand(cwd, m.Path), StartLine: m.StartLine, EndLine: m.EndLine}
		_, unsaved := editors.Unsaved(a.Path)
		info, err := os.Stat(a.Path)
		repeated := slices.ContainsFunc(files, func(b Attachment) bool {
			return a.Path == b.Path && a.StartLine == b.StartLine && a.EndLine == b.EndLine
		})
		if (unsaved || err == nil && info.Mode().IsRegular()) && !repeated {
			files = append(files, a)
		}
	}
	return files
}

func (a Attachment) read(cwd string, env environ.Env, editors Editors) (read transcript.Attachment, err error) {
	read = transcript.Attachment{Type: transcript.AttachFile, StartLine: a.StartLine, EndLine: cmp.Or(a.EndLine, a.StartLine)}
	if a.Path != "" {
		read.Path = env.Expand(cwd, a.Path)
	}
	name := cmp.Or(a.Path, "an attachment")
	switch {
	case a.Type != "" && !slices.Contains([]transcript.AttachmentType{transcript.AttachFile, transcript.AttachSelection, transcript.AttachImage}, a.Type):
		return read, fault.New(fault.InvalidInput, "an attachment's type must be file, selection or image, not %q", a.Type)
	case a.StartLine < 0 || read.EndLine < a.StartLine || a.StartLine == 0 && a.EndLine != 0:
		return read, fault.New(fault.InvalidInput, "the lines %d to %d of %s are not a selection; lines count from 1", a.StartLine, a.EndLine, name)
	case a.Text != nil:
		read.Data = []byte(*a.Text)
	case a.Data != nil:
		read.Data = a.Data
	case a.Path == "":
		return read, fault.New(fault.InvalidInput, "an attachment needs a path, text or data")
	default:
		if read.Data, err = readAttachment(read.Path, editors); err != nil {
			return read, err
		}
		if a.StartLine > 0 {
			lines := slices.Collect(strings.Lines(string(read.Data)))
			if a.StartLine > len(lines) {
				return read, fault.New(fault.InvalidInput, "%s has no line %d", name, a.StartLine)
			}
			read.EndLine = min(read.EndLine, len(lines))
			read.Data = []byte(strings.Join(lines[a.StartLine-1:read.EndLine], ""))
		}
	}
	mimeType := vendors.ImageType(read.Data)
	switch {
	case len(read.Data) > maxAttachmentBytes:
		return read, attachmentTooLarge(name)
	case a.Text == nil && mimeType != "":
		read.Type, read.MimeType = transcript.AttachImage, mimeType
	case a.Type == transcript.AttachImage, slices.Contains(read.Data, 0):
		return read, fault.New(fault.InvalidInput, "%s is neither text nor a PNG, JPEG, GIF or WebP image", name)
	case a.Type == transcript.AttachSelection, a.StartLine > 0:
		read.Type = transcript.AttachSelection
	}
	return read, nil
}

func readAttachment(path string, editors Editors) ([]byte, error) {
	return readAsSeen("attachment", path, editors)
}

// readAsSeen returns a file with any editor's unsaved changes. Errors call it what.
func readAsSeen(what, path string, editors Editors) ([]byte, error) {
	if text, ok := editors.Unsaved(path); ok {
		return []byte(text), nil
	}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fault.New(fault.NotFound, "the %s %s does not exist", what, path)
	case err == nil && !info.Mode().IsRegular():
		return nil, fault.New(fault.InvalidInput, "the %s %s is not a regular file", what, path)
	case err == nil && info.Size() > maxAttachmentBytes:
		return nil, attachmentTooLarge(path)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, fault.New(fault.InvalidInput, "cannot read the %s: %w", what, err)
	}
	return content, nil
}

func attachmentTooLarge(name string) error {
	return fault.New(fault.TooLarge, "%s is over the limit of 20 MiB for an attachment", name)
}
