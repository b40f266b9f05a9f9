package cursor

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/threadls/threadls/internal/environ"
	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/rollout/internal/history"
	"github.com/threadls/threadls/rollout/internal/source"
)

const transcriptsFolder = "agent-transcripts"

// Transcripts is the format of the outlines that Cursor writes for its agents to read.
var Transcripts = history.Format{
	Agent:   agent,
	Product: product,
	Variant: "transcript",
	New:     func(b *history.Builder) history.Decoder { return &transcriptDecoder{messageDecoder{b: b}} },
	Matches: func(record tape.Value) bool {
		return record.Get("role").IsString() && record.Get("message").Get("content").IsArray()
	},
	Roots: func(env environ.Env) []history.Root {
		return history.RootsAt(history.Folder(env, "CURSOR_DATA_DIR", ".cursor"), "projects")
	},
	Only: func(dir string) string {
		if strings.HasSuffix(filepath.Dir(dir), filepath.Join(".cursor", "projects")) {
			return transcriptsFolder
		}
		return ""
	},
}

type transcriptDecoder struct{ messageDecoder }

// Begin takes all that the lines do not say from the file itself.
func (d *transcriptDecoder) Begin(path string) {
	stamp, _ := source.Stat(path)
	d.b.MoveTo(history.Millis(stamp.ModTime / 1e6))
	h := &d.b.Header
	if h.Partial {
		return
	}
	h.Partial = true
	if dir := filepath.Dir(path); filepath.Base(dir) == "subagents" {
		h.ParentID = filepath.Base(filepath.Dir(dir))
	}
	if project, _, ok := strings.Cut(path, string(filepath.Separator)+transcriptsFolder+string(filepath.Separator)); ok {
		h.Cwd = folderNamed(filepath.VolumeName(path)+string(filepath.Separator), strings.TrimPrefix(filepath.Base(project), slug(strings.ToLower(filepath.VolumeName(path)))+"-"))
	}
}

var punctuation = regexp.MustCompile(`[^a-zA-Z0-9]+`)

func slug(path string) string { return strings.Trim(punctuation.ReplaceAllString(path, "-"), "-") }

// folderNamed returns the folder under dir whose path from there has a slug, or "". A slug keeps no punctuation, so only the folders can tell.
func folderNamed(dir, wanted string) string {
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		name, path := slug(e.Name()), filepath.Join(dir, e.Name())
		if name == wanted && !e.Type().IsRegular() {
			return path
		} else if rest, ok := strings.CutPrefix(wanted, name+"-"); ok {
			if found := folderNamed(path, rest); found != "" {
				return found
			}
		}
	}
	return ""
}
