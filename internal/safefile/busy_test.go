package safefile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

func TestARenameWaitsForAReaderButNotForever(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		errOpen := errors.New("the file is open")
		rename := func(refusal error, lasting time.Duration) (time.Duration, error) {
			began := time.Now()
			err := repeatWhile(func(err error) bool { return errors.Is(err, errOpen) }, func() error {
				if time.Since(began) < lasting {
					return refusal
				}
				return nil
			})
			return time.Since(began), err
		}
		if took, err := rename(errOpen, time.Second); err != nil || took > 1100*time.Millisecond {
			t.Errorf("beside a reader that takes a second, it gave %v after %v", err, took)
		}
		if took, err := rename(errOpen, time.Hour); !errors.Is(err, errOpen) || took > 3*time.Second {
			t.Errorf("beside a reader that stays, it gave %v after %v", err, took)
		}
		if took, err := rename(fs.ErrNotExist, time.Second); !errors.Is(err, fs.ErrNotExist) || took != 0 {
			t.Errorf("for a missing file, it gave %v after %v", err, took)
		}
	})
}

func TestAFileIsReplacedWhileSomeoneReadsIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "grants")
	if err := Write(path, []byte("old")); err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		reader, err := os.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		written := make(chan error, 1)
		go func() { written <- Write(path, []byte("new")) }()
		synctest.Wait() // The write has ended, or waits for the reader.
		reader.Close()
		err = <-written
		if got, _ := Read(path); err != nil || string(got) != "new" {
			t.Errorf("the file has %q, and the write gave %v", got, err)
		}
	})
}
