package builtin

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/project"
	"github.com/threadls/threadls/transcript"
)

type searchFiles struct {
	Pattern string `json:"pattern"`
	Path    string `json:"path"`

	compiled *regexp.Regexp
}

func (a *searchFiles) describe(w workspace, call *transcript.ToolStarted) (err error) {
	if err := w.locate(call, "Search for "+text.Line(a.Pattern, 80)+" in", &a.Path); err != nil {
		return err
	}
	a.compiled, err = regexp.Compile(a.Pattern)
	return err
}

func (a *searchFiles) run(ctx context.Context, w workspace, call transcript.ToolStarted) transcript.ToolCompleted {
	const longestLine = 300
	root, err := w.open()
	if err != nil {
		return failed(err)
	}
	defer root.Close()
	target, err := w.follow(a.Path)
	if err != nil {
		return failed(err)
	}
	info, err := root.Stat(target)
	if err != nil {
		return failed(err)
	}
	names := []string{"."}
	if info.IsDir() {
		names = project.Files(w.absolute(target), w.launch.Env)
	}
	var b strings.Builder
	hidden := w.hidden(call)
	literal, _ := a.compiled.LiteralPrefix()
	for _, name := range names {
		if ctx.Err() != nil {
			return transcript.ToolCompleted{Status: transcript.ToolInterrupted, Output: b.String()}
		}
		name = filepath.Join(a.Path, name)
		d, err := w.load(root, name)
		if err != nil && !info.IsDir() {
			return failed(err)
		}
		if err != nil || !strings.Contains(d.text, literal) || hidden(name) {
			continue
		}
		number := 0
		for line := range strings.Lines(d.text) {
			number++
			if line = strings.TrimRight(line, "\r\n"); !a.compiled.MatchString(line) {
				continue
			}
			hit := fmt.Sprintf("%s:%d: %s\n", filepath.ToSlash(name), number, text.Ends(line, longestLine))
			if b.Len()+len(hit) > w.maxOutput-noteRoom {
				return succeeded(b.String() + "[There is more. Narrow the pattern or the path.]")
			}
			b.WriteString(hit)
		}
	}
	return succeeded(cmp.Or(b.String(), "[Nothing matches.]"))
}
