package ui

import (
	"github.com/google/uuid"
	"go.lsp.dev/protocol"

	"github.com/threadls/threadls/internal/rpc"
)

// A progress shows work in an editor, through $/progress. A slow editor gets only the latest status.
type progress struct{ latest chan status }

type status struct {
	active     bool
	message    string
	percentage *uint32
}

func newProgress(editor *rpc.Peer, title string) *progress {
	p := &progress{latest: make(chan status, 1)}
	go p.run(editor, title)
	return p
}

// set never blocks, and is not safe for concurrent use. A nil progress shows nothing.
func (p *progress) set(s status) {
	if p == nil {
		return
	}
	select {
	case <-p.latest:
	default:
	}
	p.latest <- s
}

func (p *progress) run(editor *rpc.Peer, title string) {
	var token, shown string
	for {
		var s status
		select {
		case s = <-p.latest:
		case <-editor.Context().Done():
			return
		}
		value := map[string]any{"kind": "report", "message": s.message}
		if s.percentage != nil {
			value["percentage"] = *s.percentage
		}
		params := map[string]any{"token": token, "value": value}
		switch {
		case !s.active && token == "":
			continue
		case s.active && token != "" && s.message == shown: // In Helix it would replace a message of ours.
			continue
		case !s.active:
			params["value"], token = map[string]any{"kind": "end"}, ""
		case token == "":
			fresh := "threadls/" + uuid.NewString()
			if editor.Call(editor.Context(), protocol.MethodWindowWorkDoneProgressCreate, map[string]any{"token": fresh}, nil) != nil {
				continue
			}
			token, params["token"], value["kind"], value["title"] = fresh, fresh, "begin", title
		}
		shown = s.message
		_ = editor.Notify(protocol.MethodProgress, params)
	}
}
