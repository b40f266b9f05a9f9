package cursor

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/environ"
	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/internal/patch"
	"github.com/threadls/threadls/internal/vendors"
	"github.com/threadls/threadls/rollout/internal/history"
	"github.com/threadls/threadls/rollout/internal/source"
	"github.com/threadls/threadls/transcript"
)

// Composers is the format of the editor, whose word for a conversation that is. A composer lists its bubbles, which have a row each.
// The file also holds the login, under a key that is never read here.
var Composers = history.Format{
	Agent:   agent,
	Product: product,
	Variant: "composer",
	New:     func(b *history.Builder) history.Decoder { return &bubbleDecoder{b: b} },
	Database: &history.Database{
		Holds: func(db *source.Database) bool { return db.Has("cursorDiskKV") },
		List:  listComposers,
		Load:  loadComposer,
	},
	Roots: func(env environ.Env) []history.Root {
		return history.RootsAt(history.EditorFolder(env, "Cursor"), "globalStorage", "state.vscdb")
	},
}

const composerPrefix = "composerData:"

// listComposers reads no value, since they are large. A row that is written again gets a higher id, which stands for a time.
func listComposers(db *source.Database) (map[string]source.Stamp, error) {
	rows, err := db.Rows(`SELECT substr(key, 14), octet_length(value), max(rowid, (SELECT coalesce(max(rowid), 0) FROM cursorDiskKV
		WHERE key > 'bubbleId:' || substr(c.key, 14) || ':' AND key < 'bubbleId:' || substr(c.key, 14) || ';'))
		FROM cursorDiskKV c WHERE key > 'composerData:' AND key < 'composerData;'`)
	stamps := make(map[string]source.Stamp, len(rows))
	for _, row := range rows {
		if size := history.Number(row[1]); size > 0 {
			stamps[row[0]] = source.Stamp{Size: size, ModTime: history.Number(row[2])}
		}
	}
	return stamps, err
}

type composer struct {
	db      *source.Database
	id      string
	bubbles []tape.Value // Their ids, or in old versions the bubbles themselves.
}

func (c *composer) value(key string) (string, error) {
	return c.db.Value("SELECT value FROM cursorDiskKV WHERE key = ?", key)
}

func loadComposer(db *source.Database, id string) (s history.Stored, err error) {
	c := &composer{db: db, id: id}
	stored, err := c.value(composerPrefix + id)
	data := tape.Parse([]byte(stored))
	switch {
	case err != nil:
		return s, err
	case stored == "":
		return s, fmt.Errorf("it has no session %s: %w", id, fs.ErrNotExist)
	case !data.IsObject():
		return s, errors.New("it is damaged: it is not JSON")
	}
	if c.bubbles = slices.Collect(data.Get("fullConversationHeadersOnly").Items()); len(c.bubbles) == 0 {
		c.bubbles = slices.Collect(data.Get("conversation").Items())
	}
	s.Header = history.Header{
		ID: id, Title: data.Get("name").Str(), Model: data.Get("modelConfig").Get("modelName").Str(), ParentID: data.Get("subagentInfo").Get("parentComposerId").Str(),
		CreatedAt: history.Millis(data.Get("createdAt").Int()), UpdatedAt: history.Millis(data.Get("lastUpdatedAt").Or(data.Get("createdAt")).Int()),
	}
	s.Len, s.Settled, s.Load = int64(len(c.bubbles)), int64(len(c.bubbles)), c.record
	if s.Len == 0 {
		return s, nil
	}
	last, err := c.bubble(s.Len - 1)
	if at := last.Get("createdAt").Time(); at.After(s.Header.UpdatedAt) {
		s.Header.UpdatedAt = at
	}
	if !data.Get("status").Is("completed") && last.Get("type").Int() != byUser {
		s.Settled--
	}
	if err == nil {
		s.Header.Cwd, err = c.folder(data)
	}
	return s, err
}

// folder looks in the places where versions have put it.
func (c *composer) folder(data tape.Value) (string, error) {
	if dir := data.Get("workspaceIdentifier").Get("uri").Get("external"); dir.Exists() {
		return history.LocalPath(dir.Str()), nil
	}
	first, err := c.bubble(0)
	if uris := slices.Collect(first.Get("workspaceUris").Items()); len(uris) > 0 {
		return history.LocalPath(uris[0].Str()), nil
	} else if err != nil || !c.db.Has("ItemTable") {
		return "", err
	}
	headers, err := c.db.Value("SELECT value FROM ItemTable WHERE key = 'composer.composerHeaders'")
	for header := range tape.Parse([]byte(headers)).Get("allComposers").Items() {
		if header.Get("composerId").Is(c.id) {
			return history.LocalPath(header.Get("workspaceIdentifier").Get("uri").Get("external").Str()), nil
		}
	}
	return "", err
}

// bubble returns the entry in the list for one that has no row.
func (c *composer) bubble(number int64) (tape.Value, error) {
	stored, err := c.value("bubbleId:" + c.id + ":" + c.bubbles[number].Get("bubbleId").Str())
	if stored == "" {
		return c.bubbles[number], err
	}
	return tape.Parse([]byte(stored)), err
}

// record leaves out what the editor changes as the user reviews, and adds the two sides of an edit, which have rows of their own.
func (c *composer) record(number int64) ([]byte, error) {
	bubble, err := c.bubble(number)
	if err != nil || !bubble.IsObject() {
		return nil, err
	}
	record := history.Members(bubble, "type", "createdAt", "text", "thinking", "tokenCount", "modelInfo", "errorDetails")
	if call := bubble.Get("toolFormerData"); call.Get("name").Exists() {
		record["call"] = history.Members(call, "toolCallId", "name", "status", "rawArgs", "params", "result", "error")
		result := tape.Parse([]byte(call.Get("result").Str()))
		for _, side := range []string{"before", "after"} {
			if key := result.Get(side + "ContentId").Str(); strings.HasPrefix(key, "composer.content.") && err == nil {
				record[side], err = c.value(key)
			}
		}
	}
	return history.Record(record), err
}

const byUser = 1 // The type of a prompt's bubble.

type bubbleDecoder struct {
	history.Stateless `json:"-"`
	b                 *history.Builder
}

func (d *bubbleDecoder) Record(bubble tape.Value) {
	b, text := d.b, bubble.Get("text").Str()
	b.SetTime(bubble.Get("createdAt"))
	b.Header.Model = cmp.Or(bubble.Get("modelInfo").Get("modelName").Str(), b.Header.Model)
	if bubble.Get("type").Int() == byUser {
		if text != "" {
			b.Prompt(transcript.Input{Prompt: text})
		}
		return
	}
	b.Think("", bubble.Get("thinking").Get("text").Str())
	b.Say(transcript.RoleAssistant, "", text)
	if bubble.Get("call").Exists() {
		d.call(bubble)
	}
	tokens := bubble.Get("tokenCount")
	b.Spend(transcript.UsageUpdated{Usage: transcript.Usage{InputTokens: tokens.Get("inputTokens").Int(), OutputTokens: tokens.Get("outputTokens").Int()}})
	if failure := bubble.Get("errorDetails"); failure.Exists() {
		b.Fail(failure.Get("message").Str())
	}
}

func (d *bubbleDecoder) call(bubble tape.Value) {
	b, call := d.b, bubble.Get("call")
	inner := func(name string) tape.Value { return tape.Parse([]byte(call.Get(name).Str())) }
	name, args, outcome := strings.TrimSuffix(call.Get("name").Str(), "_v2"), inner("rawArgs"), inner("result")
	if len(args.Raw()) <= len("{}") || !args.IsObject() {
		args = inner("params")
	}
	result := transcript.ToolCompleted{
		CallID: b.StartTool(call.Get("toolCallId").Str(), name, kinds[name], args).ID,
		Output: cmp.Or(outputOf(outcome), call.Get("error").Str()), ExitCode: history.ExitCode(outcome.Get("exitCode")),
	}
	if after := bubble.Get("after"); after.Exists() {
		path := vendors.Short(b.Header.Cwd, inner("params").Get("relativeWorkspacePath").Str())
		result.Diff = patch.Between(path, path, bubble.Get("before").Str(), after.Str())
		result.Output = result.Diff // The arguments lack what was written, and a diff is not searched.
	}
	switch status := call.Get("status"); {
	case outcome.Get("rejected").Bool():
		result.Status = transcript.ToolDenied
	case status.Is("completed"):
		result.Status = transcript.ToolOK
	case status.Is("error"):
		result.Status = transcript.ToolError
	default:
		result.Status = transcript.ToolInterrupted
	}
	b.Finish(result)
}
