package ui

import (
	"context"
	"net"
	"testing"

	"go.lsp.dev/protocol"
	"go.uber.org/zap"

	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/rpc"
)

func TestProgressIsReportedOnlyWhenItChanges(t *testing.T) {
	type params struct {
		Value struct {
			Kind    string `json:"kind"`
			Message string `json:"message"`
		} `json:"value"`
	}
	messages := []string{"works", "works", "waits", "waits", "", "", "waits"}
	reports := make(chan string, len(messages))
	ours, theirs := net.Pipe()
	defer ours.Close()
	rpc.NewPeer(theirs, zap.NewNop()).Go(func(_ context.Context, r rpc.Request) (any, error) {
		if r.Method == protocol.MethodProgress {
			v := jsonx.Peek[params](r.Params).Value
			reports <- v.Kind + " " + v.Message
		}
		return nil, nil
	})
	peer := rpc.NewPeer(ours, zap.NewNop())
	peer.Go(func(context.Context, rpc.Request) (any, error) { return nil, nil })
	p := newProgress(peer, "threadls")
	for _, message := range messages {
		p.latest <- status{active: message != "", message: message} // Unlike set, this skips none.
	}
	for _, want := range []string{"begin works", "report waits", "end ", "begin waits"} {
		if got := <-reports; got != want {
			t.Fatalf("the editor got %q, want %q", got, want)
		}
	}
}
