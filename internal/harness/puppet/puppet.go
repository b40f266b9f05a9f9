// Package puppet is an ACP agent with no model. It does what the lines of a prompt's last text say:
//
//	stream COUNT GAP   send chunks "INDEX:UNIX-NANOSECONDS;", GAP milliseconds apart
//	long SIZE          send one chunk of SIZE bytes
//	update JSON        send a session/update
//	call METHOD JSON   make a request, and wait for its answer
//	print TEXT         write a line as it is
//	result JSON        answer the prompt so
//	error JSON         or so
package puppet

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/threadls/threadls/internal/jsonx"
)

// A Script says how a puppet answers anything but a prompt.
type Script struct {
	// Replies holds, by method, the JSON member with which to answer, such as `"result":{}`.
	Replies map[string]string
	// Updates holds, by method, an update to send before the answer.
	Updates map[string]string
}

type message struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params struct {
		Prompt []struct {
			Text string `json:"text"`
		} `json:"prompt"`
	} `json:"params"`
}

type puppet struct {
	in  *bufio.Reader
	log io.Writer
}

// Main serves standard input with the [Script] in a file, and adds all that it is sent to that path plus ".log".
func Main(path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	log, err := os.OpenFile(path+".log", os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	script, p := jsonx.Peek[Script](data), puppet{bufio.NewReader(os.Stdin), log}
	usual := map[string]string{"initialize": `"result":{"protocolVersion":1}`, "session/new": `"result":{"sessionId":"s"}`}
	for m, ok := p.read(); ok; m, ok = p.read() {
		if u := script.Updates[m.Method]; u != "" {
			update(u)
		}
		reply := cmp.Or(script.Replies[m.Method], usual[m.Method], `"result":{}`)
		if blocks := m.Params.Prompt; len(blocks) > 0 {
			reply = p.perform(blocks[len(blocks)-1].Text)
		}
		if m.ID != nil && m.Method != "" {
			fmt.Printf(`{"jsonrpc":"2.0","id":%s,%s}`+"\n", m.ID, reply)
		}
	}
	return nil
}

func (p puppet) read() (message, bool) {
	line, err := p.in.ReadBytes('\n')
	_, _ = p.log.Write(line) // A test that needs it will miss it.
	return jsonx.Peek[message](line), err == nil
}

func (p puppet) perform(prompt string) (reply string) {
	for line := range strings.SplitSeq(prompt, "\n") {
		verb, rest, _ := strings.Cut(line, " ")
		first, second, _ := strings.Cut(rest, " ")
		n, _ := strconv.Atoi(first)
		switch verb {
		case "stream":
			gap, _ := strconv.Atoi(second)
			for i := range n {
				say(fmt.Sprintf("%d:%d;", i, time.Now().UnixNano()))
				time.Sleep(time.Duration(gap) * time.Millisecond)
			}
		case "long":
			say(strings.Repeat("x", n))
		case "update":
			update(rest)
		case "call":
			fmt.Printf(`{"jsonrpc":"2.0","id":0,"method":%q,"params":%s}`+"\n", first, second)
			for m, ok := p.read(); ok && m.Method != ""; {
				m, ok = p.read()
			}
		case "print":
			fmt.Println(rest)
		case "result", "error":
			return fmt.Sprintf("%q:%s", verb, rest)
		}
	}
	return `"result":{"stopReason":"end_turn"}`
}

func say(text string) {
	update(string(jsonx.MustMarshal(map[string]any{"sessionUpdate": "agent_message_chunk", "content": map[string]string{"type": "text", "text": text}})))
}

func update(u string) {
	fmt.Printf(`{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":%s}}`+"\n", u)
}
