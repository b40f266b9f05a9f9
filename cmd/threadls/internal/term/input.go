package term

import (
	"bufio"
	"io"
	"os"
	"strings"
)

const pasteStart, pasteEnd = "\x1b[200~", "\x1b[201~"

// Lines sends the lines of r, and closes the channel at its end. Text that a
// terminal marks as pasted is one line, however many it has.
func Lines(r io.Reader) <-chan string {
	lines := make(chan string)
	go func() {
		defer close(lines)
		var typed string
		for in := bufio.NewReader(r); ; {
			more, err := in.ReadString('\n')
			typed += more
			if pasting := strings.LastIndex(typed, pasteStart) > strings.LastIndex(typed, pasteEnd); pasting && err == nil {
				continue
			}
			if typed != "" {
				lines <- strings.TrimRight(strings.NewReplacer(pasteStart, "", pasteEnd, "").Replace(typed), "\r\n")
			}
			if typed = ""; err != nil {
				return
			}
		}
	}()
	return lines
}

// MarkPastes has the terminal on standard input and output mark pasted text, until restore is called.
func MarkPastes() (restore func()) {
	if !IsTerminal(os.Stdin) || !IsTerminal(os.Stdout) {
		return func() {}
	}
	restoreEcho, ok := hideControlEcho(int(os.Stdin.Fd()))
	if !ok {
		return func() {}
	}
	_, _ = os.Stdout.WriteString("\x1b[?2004h")
	return func() {
		_, _ = os.Stdout.WriteString("\x1b[?2004l")
		restoreEcho()
	}
}
