// Package rpc makes go.lsp.dev/jsonrpc2 safe against peers that misbehave, and
// carries our error codes across it.
package rpc

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"go.lsp.dev/jsonrpc2"

	"github.com/threadls/threadls/internal/fault"
)

// MaxMessage is the size in bytes of the largest message that is read.
const MaxMessage = 64 << 20

// A Stream is a [jsonrpc2.Stream] with LSP's framing. Unlike the library's, it
// answers a message that is malformed or too large and reads on, and the
// messages that it returns own their bytes.
type Stream struct {
	conn  io.ReadWriteCloser
	in    *bufio.Reader
	ended func(error) // Called when reading ends.

	writing sync.Mutex
}

// NewStream frames the messages on conn.
func NewStream(conn io.ReadWriteCloser) *Stream {
	return &Stream{conn: conn, in: bufio.NewReaderSize(conn, 16<<10), ended: func(error) {}}
}

// Read returns the next well-formed message.
func (s *Stream) Read(ctx context.Context) (jsonrpc2.Message, int64, error) {
	for {
		message, size, err := s.next(ctx)
		if err != nil {
			s.ended(err)
		}
		if message != nil || err != nil {
			return message, size, err
		}
	}
}

// next returns neither a message nor an error for one that it has refused.
func (s *Stream) next(ctx context.Context) (jsonrpc2.Message, int64, error) {
	size, err := s.readHeader()
	if errors.Is(err, jsonrpc2.ErrInvalidHeader) { // There is no telling where the next message begins.
		s.refuse(ctx, nil, jsonrpc2.NewError(jsonrpc2.ParseError, err.Error()))
	}
	if err != nil {
		return nil, 0, err
	}
	if size > MaxMessage {
		return nil, size, s.skip(ctx, size)
	}
	body := make([]byte, size)
	if _, err := io.ReadFull(s.in, body); err != nil {
		return nil, 0, err
	}
	message, err := jsonrpc2.DecodeMessage(body)
	if err != nil {
		s.refuse(ctx, body, jsonrpc2.Errorf(jsonrpc2.ParseError, "the message is not JSON-RPC 2.0: %v", err))
		return nil, size, nil
	}
	return message, size, nil
}

func (s *Stream) readHeader() (size int64, err error) {
	const maxLines = 16
	size = -1
	for range maxLines {
		raw, err := s.in.ReadSlice('\n')
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return 0, err
		}
		line := strings.TrimSpace(string(raw))
		name, value, isField := strings.Cut(line, ":")
		if line == "" && size >= 0 {
			return size, nil
		} else if !isField || err != nil || strings.ContainsAny(name, `{"`) {
			break
		}
		if strings.EqualFold(name, "Content-Length") {
			if size, err = strconv.ParseInt(strings.TrimSpace(value), 10, 64); err != nil || size < 0 {
				break
			}
		}
	}
	return 0, fmt.Errorf("%w: each message must begin with Content-Length and a blank line", jsonrpc2.ErrInvalidHeader)
}

// skip refuses a message that is too large, without holding it in memory.
func (s *Stream) skip(ctx context.Context, size int64) error {
	const worthSkipping, edge = 1 << 30, 256
	tooLarge := toWire(fault.New(fault.TooLarge, "the message has %d bytes, over the limit of 64 MiB", size))
	if size > worthSkipping {
		s.refuse(ctx, nil, tooLarge)
		return tooLarge
	}
	edges := make([]byte, 2*edge)
	_, err := io.ReadFull(s.in, edges[:edge])
	if err == nil {
		_, err = s.in.Discard(int(size) - len(edges))
	}
	if err == nil {
		_, err = io.ReadFull(s.in, edges[edge:])
	}
	if err == nil {
		s.refuse(ctx, edges, tooLarge)
	}
	return err
}

// idPattern finds an id that comes before or after all the nested members of a message.
var idPattern = sync.OnceValue(func() *regexp.Regexp {
	const id = `"id"\s*:\s*(?:(\d+)|"([^"\\]*)")`
	return regexp.MustCompile(`^\s*\{[^{\[]*?` + id + `|` + id + `[^{}\[\]]*\}\s*$`)
})

// refuse answers under the message's id if it shows, so that the sender does not wait for ever.
func (s *Stream) refuse(ctx context.Context, message []byte, why error) {
	if len(message) > 512 {
		message = append(message[:256:256], message[len(message)-256:]...)
	}
	var id jsonrpc2.ID
	if m := idPattern().FindStringSubmatch(string(message)); m != nil {
		id = jsonrpc2.NewStringID(m[2] + m[4])
		if n, err := strconv.ParseInt(m[1]+m[3], 10, 64); err == nil {
			id = jsonrpc2.NewNumberID(n)
		}
	}
	_, _ = s.Write(ctx, jsonrpc2.NewResponse(id, nil, why)) // The next read finds a broken connection.
}

// Write sends a message. It blocks for as long as the peer does not read.
func (s *Stream) Write(_ context.Context, message jsonrpc2.Message) (int64, error) {
	const room = 40 // For the header, so that one write sends it all.
	frame := jsonrpc2.AppendMessage(make([]byte, room, 512), message)
	header := "Content-Length: " + strconv.Itoa(len(frame)-room) + "\r\n\r\n"
	frame = frame[room-len(header):]
	copy(frame, header)
	s.writing.Lock()
	defer s.writing.Unlock()
	n, err := s.conn.Write(frame)
	return int64(n), err
}

// Close closes the connection.
func (s *Stream) Close() error { return s.conn.Close() }
