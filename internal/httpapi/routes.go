package httpapi

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/lspserver/command"
)

// An action answers a request with a command. It returns an error only if it has written nothing.
type action func(w http.ResponseWriter, r *http.Request, id string, args arguments) error

type route struct {
	command string
	act     action
}

// methods holds the routes of one path.
type methods map[string]route

func (s *Server) routes() http.Handler {
	get, post, plain := http.MethodGet, http.MethodPost, s.execute(http.StatusOK)
	paths := map[string]methods{
		"/capabilities":         {get: {command.Capabilities.ID(), plain}},
		"/sessions":             {get: {command.List.ID(), plain}, post: {command.Start.ID(), s.execute(http.StatusCreated)}},
		"/sessions/{id}":        {get: {command.Get.ID(), plain}, http.MethodDelete: {command.Delete.ID(), plain}},
		"/sessions/{id}/prompt": {post: {command.Prompt.ID(), s.prompt}},
		"/sessions/{id}/events": {get: {command.Subscribe.ID(), s.events}},
	}
	declared := map[string]command.Declaration{}
	for _, d := range command.All() {
		declared[d.ID] = d
		paths["/commands/"+strings.TrimPrefix(d.ID, command.Prefix)] = methods{post: {d.ID, plain}}
	}
	mux := http.NewServeMux()
	for path, m := range paths {
		mux.Handle(path, m.handler(declared))
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		fail(w, fault.New(fault.NotFound, "there is no route %q; docs/extending.md lists them", text.Line(r.URL.Path, 80)))
	})
	return mux
}

func (m methods) handler(declared map[string]command.Declaration) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		route, ok := m[r.Method]
		if !ok {
			allowed := strings.Join(slices.Sorted(maps.Keys(m)), ", ")
			w.Header().Set("Allow", allowed)
			failWith(w, http.StatusMethodNotAllowed, fault.New(fault.InvalidInput, "this route takes only %s", allowed))
			return
		}
		args, err := argumentsOf(r, declared[route.command].Args)
		if err == nil {
			err = route.act(w, r, route.command, args)
		}
		if err != nil && r.Context().Err() != nil { // If the client is there to read it, we are the ones leaving.
			err = fault.New(fault.StoreFailed, "threadls http is stopping, so the command may or may not have taken effect")
		}
		if err != nil {
			fail(w, err)
		}
	}
}

// execute returns the action that answers with the command's result.
func (s *Server) execute(status int) action {
	return func(w http.ResponseWriter, r *http.Request, id string, args arguments) error {
		result, err := connect(r.Context(), s.options).Execute(r.Context(), id, args.encode())
		if err == nil {
			reply(w, status, result)
		}
		return err
	}
}
