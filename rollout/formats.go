package rollout

import (
	"slices"
	"strings"

	"github.com/threadls/threadls/rollout/internal/claude"
	"github.com/threadls/threadls/rollout/internal/cline"
	"github.com/threadls/threadls/rollout/internal/codex"
	"github.com/threadls/threadls/rollout/internal/copilot"
	"github.com/threadls/threadls/rollout/internal/cursor"
	"github.com/threadls/threadls/rollout/internal/gemini"
	"github.com/threadls/threadls/rollout/internal/history"
	"github.com/threadls/threadls/rollout/internal/opencode"
	"github.com/threadls/threadls/rollout/internal/pi"
	"github.com/threadls/threadls/rollout/internal/qwen"
	"github.com/threadls/threadls/rollout/internal/source"
	"github.com/threadls/threadls/rollout/internal/vscode"
	"github.com/threadls/threadls/rollout/internal/wtagent"
)

// formats is the one list of formats. They are tried in order: wtagent's records also look like those of Codex,
// and Qwen Code's like those of Claude Code.
var formats = []*history.Format{
	&wtagent.Format,
	&codex.Format,
	&pi.Format,
	&gemini.Format,
	&copilot.Format,
	&qwen.Format,
	&claude.Format,
	&cline.Sessions,
	&cursor.Transcripts,
	&cursor.Chats,
	&cursor.Composers,
	&vscode.Format,
	&opencode.Kilo, // Each fork comes before what it is a fork of, which takes the rest.
	&opencode.Format,
	&cline.RooTasks,
	&cline.KiloTasks,
	&cline.Tasks,
}

// claimant returns the format that a file has by its name, or nil.
func claimant(path string) *history.Format {
	for _, format := range formats {
		if format.Claims != nil && format.Claims(source.Plain(path)) {
			return format
		}
	}
	return nil
}

func anyFormat(holds func(*history.Format) bool) bool { return slices.ContainsFunc(formats, holds) }

// products names the agents whose files can be read, as in "Codex, Pi or wtagent".
func products() string {
	var names []string
	for _, format := range formats {
		names = append(names, format.Product)
	}
	slices.Sort(names)
	names = slices.Compact(names)
	last := len(names) - 1
	return strings.Join(names[:last], ", ") + " or " + names[last]
}

// detect returns the format of a file, or nil if it has no whole line yet.
func detect(f *source.File) (format *history.Format, err error) {
	const patience = 100
	records := 0
	_, err = f.Scan(0, func(r source.Record) bool {
		for _, candidate := range formats {
			if candidate.Matches != nil && candidate.Matches(r.Value) {
				format = candidate
				return false
			}
		}
		records++
		return records < patience
	})
	if err == nil && format == nil && records > 0 {
		err = ErrNotHistory
	}
	return format, err
}
