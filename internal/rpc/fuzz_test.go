package rpc

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"go.lsp.dev/jsonrpc2"

	"github.com/threadls/threadls/internal/fuzzseed"
)

type wire struct {
	io.Reader
	io.Writer
}

func (wire) Close() error { return nil }

func frame(body string) string { return fmt.Sprintf("Content-Length: %d\r\n\r\n%s", len(body), body) }

// drain returns the messages that are read from in, and the bodies of the refusals.
func drain(t *testing.T, in io.Reader) (messages, refusals []string) {
	var out bytes.Buffer
	s := NewStream(wire{in, &out})
	for {
		m, _, err := s.Read(t.Context())
		if err != nil {
			break
		}
		messages = append(messages, string(jsonrpc2.AppendMessage(nil, m)))
	}
	for out.Len() > 0 {
		var size int
		if _, err := fmt.Fscanf(&out, "Content-Length: %d\r\n\r\n", &size); err != nil {
			t.Fatalf("a refusal has no header: %v", err)
		}
		var reply struct{ Error struct{ Message string } }
		body := out.Next(size)
		if err := json.Unmarshal(body, &reply); err != nil || reply.Error.Message == "" {
			t.Fatalf("a refusal is %q: %v", body, err)
		}
		refusals = append(refusals, string(body))
	}
	return messages, refusals
}

var bodies = []string{
	`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"capabilities":{},"id":"inner"}}`,
	`{"jsonrpc":"2.0","method":"$/cancelRequest","params":[1,"é🌱"]}`,
	`{"jsonrpc":"2.0","result":null,"id":"two"}`,
	`{"jsonrpc":"2.0","id":3,"error":{"code":-32601,"message":"no","data":{"code":"NOT_FOUND"}}}`,
}

func FuzzFramingDoesNotDependOnHowBytesArrive(f *testing.F) {
	fuzzseed.Add(f, 300,
		frame(bodies[0])+frame(bodies[1])+frame("{")+frame(bodies[2]),
		"Content-Type: application/vscode-jsonrpc; charset=utf-8\r\n"+strings.ToLower(frame(bodies[3])),
		"Content-Length: 99999999999\r\n\r\n", "GET / HTTP/1.1\r\n\r\n",
	)
	f.Fuzz(func(t *testing.T, stream string) {
		messages, refusals := drain(t, strings.NewReader(stream))
		slowMessages, slowRefusals := drain(t, iotest.OneByteReader(strings.NewReader(stream)))
		if !slices.Equal(messages, slowMessages) || !slices.Equal(refusals, slowRefusals) {
			t.Errorf("at once it gives %q and %q, by the byte %q and %q", messages, refusals, slowMessages, slowRefusals)
		}
	})
}

func FuzzAMessageIsReadOrRefusedAndTheNextIsRead(f *testing.F) {
	fuzzseed.Add(f, 300, bodies...)
	f.Fuzz(func(t *testing.T, body string) {
		const next = `{"jsonrpc":"2.0","method":"next"}`
		messages, refusals := drain(t, strings.NewReader(frame(body)+frame(next)))
		if len(messages)+len(refusals) != 2 || messages[len(messages)-1] != next {
			t.Fatalf("%q gives %q and the refusals %q", body, messages, refusals)
		}
		if json.Valid([]byte(body)) && !json.Valid([]byte(messages[0])) {
			t.Errorf("%q is relayed as %q", body, messages[0])
		}
	})
}
