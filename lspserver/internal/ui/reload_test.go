package ui

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"testing/synctest"

	"go.uber.org/zap"

	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/rpc"
	"github.com/threadls/threadls/internal/socket"
	"github.com/threadls/threadls/lspserver/internal/document"
)

// Like Neovim, this editor reports its changes late, and says that it has applied an edit to an older version.
func TestABufferFollowsTwoQuickWrites(t *testing.T) {
	// The JSON-RPC library pools its channels, and those of a bubble must not outlive it. Two collections empty a pool.
	defer runtime.GC()
	defer runtime.GC()
	synctest.Test(t, func(t *testing.T) {
		type params struct {
			Edit struct {
				DocumentChanges []struct {
					TextDocument struct {
						Version int32 `json:"version"`
					} `json:"textDocument"`
					Edits []struct {
						NewText string `json:"newText"`
					} `json:"edits"`
				} `json:"documentChanges"`
			} `json:"edit"`
		}
		d := document.Document{Path: filepath.Join(t.TempDir(), "a"), Text: "1\n"}
		ours, theirs := net.Pipe()
		defer ours.Close()
		rpc.NewPeer(theirs, zap.NewNop()).Go(func(_ context.Context, r rpc.Request) (any, error) {
			for _, c := range jsonx.Peek[params](r.Params).Edit.DocumentChanges {
				if c.TextDocument.Version == d.Version {
					d.Text, d.Version = c.Edits[0].NewText, d.Version+1
				}
			}
			return map[string]bool{"applied": true}, nil
		})
		peer, documents := rpc.NewPeer(ours, zap.NewNop()), new(document.Set)
		peer.Go(func(context.Context, rpc.Request) (any, error) { return nil, nil })
		u := New(Editor{Edits: true}, peer, nil, documents, "")
		write := func(content string) {
			if err := os.WriteFile(d.Path, []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
			u.Notified(socket.NotifyTouched, nil)
			synctest.Wait()
		}
		write(d.Text)
		documents.Open(d)
		write("22\n")
		write("333\n")
		for range 2 {
			changed, _ := documents.Change(d.Path, d.Version, []document.Change{{Text: d.Text}})
			u.Changed(changed)
			synctest.Wait()
		}
		if _, unsaved := documents.Unsaved(d.Path); unsaved || d.Text != "333\n" {
			t.Errorf("the buffer has %q, and counts as unsaved: %v", d.Text, unsaved)
		}
	})
}
