package lspserver

import (
	"context"
	"maps"
	"sync"
	"time"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/threadls/threadls/internal/client"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/rpc"
	"github.com/threadls/threadls/internal/socket"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/lspserver/internal/document"
	"github.com/threadls/threadls/lspserver/internal/ui"
)

// documentParams has what is needed of any message about a document.
type documentParams struct {
	TextDocument struct {
		URI     string `json:"uri"`
		Version int32  `json:"version"`
		Text    string `json:"text"`
	} `json:"textDocument"`
	Changes  []document.Change `json:"contentChanges"`
	Position protocol.Position `json:"position"`
}

// pathOf returns the path of a file's URI, or "" for any other.
func pathOf(location string) string {
	if parsed, err := uri.Parse(location); location != "" && err == nil && parsed.Scheme() == "file" {
		return parsed.FsPath()
	}
	return ""
}

// synchronize takes a notification about a document.
func (e *editor) synchronize(r rpc.Request) error {
	var p documentParams
	if err := jsonx.Unmarshal(r.Params, &p); err != nil {
		return err
	}
	d := document.Document{URI: p.TextDocument.URI, Path: pathOf(p.TextDocument.URI), Version: p.TextDocument.Version, Text: p.TextDocument.Text}
	if d.Path == "" {
		return nil
	}
	switch r.Method {
	case protocol.MethodTextDocumentDidOpen:
		e.documents.Open(d)
		e.ui.Opened(d)
	case protocol.MethodTextDocumentDidChange:
		if d, open := e.documents.Change(d.Path, d.Version, p.Changes); open {
			e.ui.Changed(d)
		}
	case protocol.MethodTextDocumentDidSave:
		e.documents.Save(d.Path)
	case protocol.MethodTextDocumentDidClose:
		e.documents.Close(d.Path)
		e.ui.Closed(d)
	}
	if !e.ui.Owns(d.Path) {
		e.sharer.note(d.Path, r.Method == protocol.MethodTextDocumentDidSave)
	}
	return nil
}

// query answers a request about a document, as that is now.
func (e *editor) query(ctx context.Context, r rpc.Request) (any, error) {
	p := jsonx.Peek[documentParams](r.Params)
	d, open := e.documents.Get(pathOf(p.TextDocument.URI))
	if !open {
		return nil, nil
	}
	r.Async()
	switch r.Method {
	case protocol.MethodTextDocumentCodeAction:
		return e.ui.CodeActions(d, jsonx.Peek[ui.ActionRequest](r.Params)), nil
	case protocol.MethodTextDocumentCompletion:
		return e.ui.Completions(ctx, d, p.Position)
	case protocol.MethodTextDocumentDefinition:
		return e.ui.Definition(d, p.Position)
	}
	return e.ui.Symbols(d), nil
}

// A sharer keeps the daemon informed of unsaved buffers: at once after a pause,
// a few times a second while the user types, and before any command.
type sharer struct {
	documents *document.Set
	daemon    *client.Client
	wake      chan struct{}
	hurry     chan struct{} // A save must be known before the turn ends.
	flushing  sync.Mutex

	mu      sync.Mutex
	changed map[string]bool // By path. True if it has been saved.
}

func newSharer(ctx context.Context, documents *document.Set, daemon *client.Client) *sharer {
	s := &sharer{documents: documents, daemon: daemon, wake: make(chan struct{}, 1), hurry: make(chan struct{}, 1), changed: map[string]bool{}}
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-s.wake:
				s.flush()
				select {
				case <-s.hurry:
				case <-time.After(200 * time.Millisecond):
				}
			}
		}
	}()
	return s
}

func (s *sharer) note(path string, saved bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.changed[path] = s.changed[path] || saved
	if raise(s.wake); saved {
		raise(s.hurry)
	}
}

func raise(signal chan struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

func (s *sharer) flush() {
	// Enough to be over the limit for an attachment, and little enough for one message.
	const most = 20<<20 + 8
	s.flushing.Lock()
	defer s.flushing.Unlock()
	s.mu.Lock()
	changed := maps.Clone(s.changed)
	clear(s.changed)
	s.mu.Unlock()
	for path, saved := range changed {
		if saved {
			s.daemon.Saved(path)
		}
		content, unsaved := s.documents.Unsaved(path)
		s.daemon.Share(socket.Buffer{Path: path, Unsaved: unsaved, Text: text.Head(content, most)})
	}
}
