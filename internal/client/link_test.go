package client

import (
	"errors"
	"net"
	"testing"

	"github.com/threadls/threadls/internal/rpc"
)

// The reader and the writer learn at once that the daemon has gone, and either may act first.
func TestACommandThatTheDaemonNeverGotIsSafeToSendAgain(t *testing.T) {
	for range 1000 {
		ours, daemons := net.Pipe()
		l := newLink(rpc.NewStream(ours))
		go l.read(func(string, []byte) {})
		go func() {
			_, _ = daemons.Read(make([]byte, 1))
			_ = daemons.Close()
		}()
		replies := make(chan Reply, 1)
		_, err := l.send("prompt", []byte(`{}`), func(r Reply) { replies <- r })
		if err == nil {
			err = (<-replies).Err
		}
		if !errors.Is(err, errNotSent) {
			t.Fatalf("the daemon left after one byte of a command, which failed with: %v", err)
		}
	}
}
