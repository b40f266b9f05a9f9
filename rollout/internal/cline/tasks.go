package cline

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/environ"
	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/rollout/internal/history"
	"github.com/threadls/threadls/rollout/internal/source"
)

// A task's folder has the conversation as the model got it, and what the extension showed, which alone has the tokens.
const conversationName, shownName = "api_conversation_history.json", "ui_messages.json"

// The formats of tasks, which are told apart by the extension in whose folder they lie.
var (
	Tasks     = tasksOf("cline", "Cline", "saoudrizwan.claude-dev")
	RooTasks  = tasksOf("roo", "Roo Code", "rooveterinaryinc.roo-cline")
	KiloTasks = tasksOf("kilo", "Kilo", "kilocode.kilo-code")
)

func tasksOf(agent, product, extension string) history.Format {
	format := history.Format{
		Agent:   agent,
		Product: product,
		Variant: "tasks",
		New:     func(b *history.Builder) history.Decoder { return &taskDecoder{b: b} },
		Claims: func(path string) bool {
			return filepath.Base(path) == conversationName && (agent == "cline" || strings.Contains(path, extension))
		},
		Load: loadTask,
		Roots: func(env environ.Env) []history.Root {
			roots := history.EditorRoots(env, "globalStorage", extension, "tasks")
			if agent == "cline" {
				roots = append(roots, history.RootsAt(dataFolder(env), "tasks")...)
			}
			return roots
		},
	}
	if agent == "cline" { // It answers for its forks too.
		format.LogAmong, format.WrittenWith = conversationAmong, shownWith
	}
	return format
}

func conversationAmong(dir string, entries []os.DirEntry) string {
	if slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name() == conversationName }) {
		return filepath.Join(dir, conversationName)
	}
	return ""
}

func shownWith(path string) []string {
	if filepath.Base(path) != conversationName {
		return nil
	}
	return []string{filepath.Join(filepath.Dir(path), shownName)}
}

var workspace = regexp.MustCompile(`(?m)^# Current (?:Working|Workspace) Directory \((.+)\) Files$`)

func loadTask(path string) (s history.Stored, err error) {
	document, err := source.ReadDocument(path)
	if err != nil {
		return s, err
	} else if !document.IsArray() {
		return s, history.ErrUnknownVersion
	}
	dir, messages := filepath.Dir(path), slices.Collect(document.Items())
	item, shown := source.ReadJSON(filepath.Join(dir, "history_item.json")), source.ReadJSON(filepath.Join(dir, shownName))
	s.Header = history.Header{ID: filepath.Base(dir), Cwd: item.Get("workspace").Str(), ParentID: item.Get("parentTaskId").Str()}
	if len(messages) > 0 {
		_, details, _, _ := history.CutTag(history.Text(messages[0].Get("content")), "environment_details")
		if found := workspace.FindStringSubmatch(details); found != nil && s.Header.Cwd == "" {
			s.Header.Cwd = filepath.FromSlash(found[1])
		}
	}
	for entry := range shown.Items() {
		s.Header.UpdatedAt = history.Millis(entry.Get("ts").Int())
		s.Header.CreatedAt = cmp.Or(s.Header.CreatedAt, s.Header.UpdatedAt)
	}
	s.Header.CreatedAt = cmp.Or(s.Header.CreatedAt, history.Millis(history.Number(s.Header.ID))) // Cline's ids are times.
	for use := range source.ReadJSON(filepath.Join(dir, "task_metadata.json")).Get("model_usage").Items() {
		s.Header.Model = cmp.Or(s.Header.Model, use.Get("model_id").Str())
	}
	requests := requestsOf(messages, shown)
	s.Len, s.Settled = int64(len(messages)), int64(len(messages))
	if n := len(messages); n > 0 && messages[n-1].Get("role").Is("user") && !messages[n-1].Get("ts").Exists() {
		s.Settled-- // It gets its time from its answer.
	}
	s.Load = func(i int64) ([]byte, error) {
		record := history.Members(messages[i], "role", "type", "ts", "content", "text", "summary", "reasoning_content", "isSummary", "isTruncationMarker", "modelInfo")
		if len(requests[i]) > 0 {
			record["requests"] = requests[i]
		} else if !shown.Exists() {
			record["metrics"] = history.Raw(messages[i].Get("metrics"))
		}
		if _, timed := record["ts"]; !timed && len(requests[i]) == 0 && i+1 < s.Len && len(requests[i+1]) > 0 {
			record["ts"] = requests[i+1][0]["ts"]
		}
		return history.Record(record), nil
	}
	return s, nil
}

// requestsOf returns the model calls to count with each message. The two files share no id, so the calls go to the
// answers in order. Those that brought no answer that is still there go to the last.
func requestsOf(messages []tape.Value, shown tape.Value) map[int64][]history.Object {
	var answers []int64
	for i, message := range messages {
		if message.Get("role").Is("assistant") && !message.Get("isSummary").Bool() {
			answers = append(answers, int64(i))
		}
	}
	requests := map[int64][]history.Object{}
	for entry := range shown.Items() {
		if say := entry.Get("say"); len(answers) == 0 || !say.Is("api_req_started") && !say.Is("deleted_api_reqs") {
			continue
		}
		counted := tape.Parse([]byte(entry.Get("text").Str()))
		if counted.Get("tokensIn").Int()+counted.Get("tokensOut").Int() > 0 {
			request := history.Members(counted, "tokensIn", "tokensOut", "cacheReads", "cacheWrites", "cost")
			request["ts"] = entry.Get("ts").Int()
			requests[answers[0]] = append(requests[answers[0]], request)
			answers = answers[min(1, len(answers)-1):]
		}
	}
	return requests
}
