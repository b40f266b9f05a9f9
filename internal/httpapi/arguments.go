package httpapi

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/text"
)

const (
	maxBody      = 2 << 20
	maxDiscarded = 64 << 20
)

var errTooLarge = fault.New(fault.TooLarge, "the body is over the limit of 2 MiB; attach large files by their path")

// arguments are the members of a command's argument. The daemon checks them.
type arguments map[string]json.RawMessage

func (a arguments) encode() json.RawMessage { return jsonx.MustMarshal(a) }

// argumentsOf gathers a command's argument, of type t, from the body, the query and the path.
func argumentsOf(r *http.Request, t reflect.Type) (arguments, error) {
	body, err := readBody(r)
	if err != nil {
		return nil, err
	}
	args := arguments{}
	if len(bytes.TrimSpace(body)) > 0 && (jsonx.Unmarshal(body, &args) != nil || args == nil) {
		return nil, fault.New(fault.InvalidInput, "the body must be one JSON object")
	}
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, fault.New(fault.InvalidInput, "the query is malformed: %w", err)
	}
	if id := r.PathValue("id"); strings.TrimSpace(id) != "" {
		query.Add("sessionId", id)
	} else if id != "" { // The daemon would take it to mean the newest session.
		return nil, fault.New(fault.InvalidInput, "the session's id is blank")
	}
	for name, values := range query {
		if _, given := args[name]; given || len(values) > 1 {
			return nil, fault.New(fault.InvalidInput, "%q is given twice", text.Line(name, 80))
		}
		if args[name] = json.RawMessage(values[0]); isString(t, name) || !json.Valid(args[name]) {
			args[name] = jsonx.MustMarshal(values[0])
		}
	}
	return args, nil
}

// readBody reads to the end, since only then does net/http watch for the client's going.
func readBody(r *http.Request) ([]byte, error) {
	if r.ContentLength > maxBody && r.Header.Get("Expect") != "" { // It has yet to be sent.
		return nil, errTooLarge
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, maxBody+1))
	if err != nil {
		return nil, fault.New(fault.InvalidInput, "cannot read the body: %w", err)
	}
	if len(body) > maxBody {
		// Many clients read only once they have sent all, and would see a broken pipe instead of the refusal.
		_, _ = io.CopyN(io.Discard, r.Body, maxDiscarded)
		return nil, errTooLarge
	}
	return body, nil
}

func isString(t reflect.Type, member string) bool {
	return slices.ContainsFunc(reflect.VisibleFields(t), func(field reflect.StructField) bool {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		return name == member && field.Type.Kind() == reflect.String
	})
}
