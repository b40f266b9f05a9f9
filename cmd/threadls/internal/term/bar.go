package term

import (
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/threadls/threadls/internal/text"
)

// A Bar shows how many bytes are done, if its file is a terminal. It is safe for concurrent use.
type Bar struct {
	title string

	mu  sync.Mutex
	out *os.File // Nil once there is nothing more to show.
}

// NewBar returns a bar that is not shown yet.
func NewBar(out *os.File, title string) *Bar {
	if !IsTerminal(out) || os.Getenv("TERM") == "dumb" {
		out = nil
	}
	return &Bar{title: title, out: out}
}

const clearLine = "\r\x1b[K"

// Show draws the bar, unless total is zero.
func (b *Bar) Show(done, total int64) {
	const width = 30
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.out != nil && total > 0 {
		full := int(width * min(done, total) / total)
		fmt.Fprintf(b.out, "%s%s %s%s %s of %s", clearLine, b.title, strings.Repeat("█", full), strings.Repeat("░", width-full), text.Size(done), text.Size(total))
	}
}

// End removes the bar for good.
func (b *Bar) End() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.out != nil {
		fmt.Fprint(b.out, clearLine)
		b.out = nil
	}
}
