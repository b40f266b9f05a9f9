// Package lspserver speaks LSP. It has two halves, which run in different processes.
//
// [Serve] is an editor's fixed point: it answers the life cycle itself, and
// relays commands and notifications to and from whichever daemon holds the
// store. [Daemon] is that holder: it runs the commands of all editors against
// one [session.Manager].
package lspserver

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"
	"go.uber.org/zap"

	"github.com/threadls/threadls/internal/client"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/rpc"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/internal/version"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/session"
)

// ServeOptions describe the process that an editor has started.
type ServeOptions struct {
	Dir    string   // The workspace, if the editor names none.
	Env    []string // It says where the store is, and is given to the agents that this editor launches.
	Logger *zap.Logger
}

// Serve is the language server of the editor at the other end of conn. It
// returns when the editor has left, with an error if that broke the protocol.
// Sessions go on without it.
func Serve(ctx context.Context, conn io.ReadWriteCloser, options ServeOptions) error {
	e := &editor{options: options, rpc: rpc.NewPeer(conn, options.Logger), exited: make(chan error, 1)}
	e.rpc.Go(e.handle)
	select {
	case <-ctx.Done():
		return nil
	case err := <-e.exited:
		return err
	case <-e.rpc.Context().Done():
		if err := context.Cause(e.rpc.Context()); len(e.exited) == 0 && !errors.Is(err, io.EOF) {
			return err
		}
		return nil
	}
}

// An editor is the state of Serve. Only the ordered part of handle touches it.
type editor struct {
	options  ServeOptions
	rpc      *rpc.Peer
	exited   chan error
	daemon   *client.Client // Nil until initialize.
	events   bool           // The editor wants the threadls/* notifications.
	indexing *progress      // Nil if the editor shows none.
	shutDown bool
}

func (e *editor) handle(ctx context.Context, r rpc.Request) (any, error) {
	switch {
	case r.Method == protocol.MethodExit:
		return e.exit()
	case r.Method == protocol.MethodInitialize && e.daemon == nil:
		return e.initialize(r.Params), nil
	case r.Method == protocol.MethodInitialized && e.daemon != nil:
		go e.attach()
		return nil, nil
	case !r.IsCall:
		return nil, nil
	case e.daemon == nil:
		return nil, jsonrpc2.NewError(jsonrpc2.ServerNotInitialized, "the first request must be initialize")
	case e.shutDown:
		return nil, jsonrpc2.NewError(jsonrpc2.InvalidRequest, "the server has been shut down")
	case r.Method == protocol.MethodInitialize:
		return nil, jsonrpc2.NewError(jsonrpc2.InvalidRequest, "the server is already initialized")
	case r.Method == protocol.MethodShutdown:
		e.shutDown = true
		e.daemon.Close()
		return nil, nil
	case r.Method == protocol.MethodWorkspaceExecuteCommand:
		return e.relay(ctx, r)
	}
	return nil, jsonrpc2.Errorf(jsonrpc2.MethodNotFound, "threadls does not implement %q", r.Method)
}

func (e *editor) exit() (any, error) {
	var err error
	if !e.shutDown {
		err = errors.New("the editor sent exit without shutdown")
	}
	select {
	case e.exited <- err:
	default:
	}
	return nil, nil
}

// initialize decodes each member on its own: Lua sends [] for an empty object,
// which fails [protocol.InitializeParams] as a whole.
func (e *editor) initialize(params json.RawMessage) protocol.InitializeResult {
	dir := member[string](params, "rootPath")
	root := member[string](params, "rootUri")
	if folders := member[[]protocol.WorkspaceFolder](params, "workspaceFolders"); root == "" && len(folders) > 0 {
		root = string(folders[0].URI)
	}
	if parsed, err := uri.Parse(root); root != "" && err == nil && parsed.Scheme() == "file" {
		dir = parsed.FsPath()
	}
	options := client.Options{Name: cmp.Or(member[string](params, "clientInfo", "name"), "an editor"), Dir: cmp.Or(dir, e.options.Dir), Env: e.options.Env}
	e.events = member[int](params, "capabilities", "experimental", "threadls", "version") >= 1
	if member[bool](params, "capabilities", "window", "workDoneProgress") {
		e.indexing = newProgress(e.rpc, "Indexing agent history")
	}
	options.Notify, options.Shows = e.notified, true
	e.daemon = client.New(options)
	context.AfterFunc(e.rpc.Context(), e.daemon.Close)

	var ids []string
	for _, c := range command.All() {
		ids = append(ids, c.ID)
	}
	return protocol.InitializeResult{
		ServerInfo: protocol.ServerInfo{Name: version.Name, Version: protocol.NewOptional(version.Current)},
		Capabilities: protocol.ServerCapabilities{
			ExecuteCommandProvider: protocol.ExecuteCommandOptions{Commands: ids},
			Experimental:           protocol.LSPAny(`{"threadls":{"version":1}}`),
		},
	}
}

// notified passes on what the editor wants of the daemon's notifications.
func (e *editor) notified(method string, params json.RawMessage) {
	if method == command.NotifyIndexing && e.indexing != nil {
		p := jsonx.Peek[session.Progress](params)
		e.indexing.set(status{active: p.Total > 0, percentage: uint32(100 * p.Done / max(1, p.Total)), message: text.Size(p.Done) + " of " + text.Size(p.Total)})
	}
	if e.events || method == protocol.MethodWindowShowMessage {
		_ = e.rpc.Notify(method, params) // If the editor has gone, so will we.
	}
}

// member returns the value at a path of names, or the zero value.
func member[T any](data json.RawMessage, path ...string) T {
	for _, name := range path {
		data = jsonx.Peek[map[string]json.RawMessage](data)[name]
	}
	return jsonx.Peek[T](data)
}

// attach connects before the first command, so that the editor hears of other editors' sessions.
func (e *editor) attach() {
	if _, err := e.daemon.Connect(); err != nil && !errors.Is(err, context.Canceled) {
		_ = e.rpc.Notify(protocol.MethodWindowShowMessage, protocol.ShowMessageParams{Type: protocol.MessageTypeError, Message: "threadls: " + err.Error()})
	}
}

// relay passes a command on. The editor gets the reply before any notification
// that the daemon sent after it.
func (e *editor) relay(ctx context.Context, r rpc.Request) (any, error) {
	replies := make(chan client.Reply, 1)
	cancel := e.daemon.Send(r.Params, func(reply client.Reply) {
		replies <- reply
		<-r.Replied
	})
	r.Async()
	select {
	case reply := <-replies:
		return reply.Result, reply.Err
	case <-ctx.Done():
		cancel()
		return nil, ctx.Err()
	}
}
