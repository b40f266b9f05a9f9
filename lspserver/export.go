package lspserver

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/threadls/threadls/internal/environ"
	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/rpc"
	"github.com/threadls/threadls/internal/safefile"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/session"
	"github.com/threadls/threadls/transcript"
)

var renderers = map[command.Format]func(io.Writer, transcript.Conversation, transcript.RenderOptions) (int, error){
	command.Markdown: transcript.WriteMarkdown,
	command.JSON:     transcript.WriteJSON,
}

func (c call) export(s *session.Session, args command.ExportArgs) (result command.ExportResult, err error) {
	if args.Format == "" {
		if args.Format = command.Markdown; strings.EqualFold(filepath.Ext(args.Path), ".json") {
			args.Format = command.JSON
		}
	}
	render, ok := renderers[args.Format]
	if !ok {
		return result, fault.New(fault.InvalidInput, "there is no format %q; the formats are: %s", args.Format, text.List(command.Formats()))
	}
	conversation, err := s.Conversation()
	if err != nil {
		return result, err
	}
	c.async()
	fill := func(w io.Writer) error {
		_, err := render(w, conversation, transcript.RenderOptions{})
		return err
	}
	if args.Path != "" {
		result.Path = environ.Env(c.caller.Env).Expand(c.caller.Dir, args.Path)
		return result, writeExport(result.Path, args.Overwrite, fill)
	}
	var content inline
	err = fill(&content)
	return command.ExportResult{Content: content.text.String()}, err
}

func writeExport(path string, overwrite bool, fill func(io.Writer) error) error {
	// Creating the file claims its name, and the content then replaces it whole.
	claim, err := safefile.Open(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	if err == nil {
		_ = claim.Close()
		if err = safefile.Replace(path, fill); err != nil {
			_ = os.Remove(path)
		}
	} else if info, statErr := os.Lstat(path); statErr == nil && !info.Mode().IsRegular() {
		return fault.New(fault.InvalidInput, "%s exists and is not a regular file; choose another path", path)
	} else if statErr == nil && !overwrite {
		return fault.New(fault.Conflict, "%s exists; choose another path, or ask to overwrite it", path)
	} else if statErr == nil {
		err = safefile.Replace(path, fill)
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrPermission):
		return fault.New(fault.Denied, "cannot write the export: %w", err)
	}
	return fault.New(fault.InvalidInput, "cannot write the export: %w", err)
}

// inline collects an export that must fit into one reply, even once it is quoted.
type inline struct{ text strings.Builder }

func (b *inline) Write(p []byte) (int, error) {
	if b.text.Len()+len(p) > rpc.MaxMessage/2-1024 {
		return 0, fault.New(fault.TooLarge, "the transcript is over the limit of 32 MiB for a reply; export it to a path")
	}
	return b.text.Write(p)
}
