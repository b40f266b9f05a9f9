package safefile

import (
	"os"
	"time"
)

// Rename is [os.Rename], with the patience of [WhenFree].
func Rename(from, to string) error {
	return WhenFree(func() error { return os.Rename(from, to) })
}

// WhenFree repeats a rename for up to two seconds while the system refuses it because a file is open.
// Only Windows does so, for any reader: another threadls, an editor or a virus scanner.
func WhenFree(rename func() error) error { return repeatWhile(isBusy, rename) }

func repeatWhile(busy func(error) bool, try func() error) error {
	deadline := time.Now().Add(2 * time.Second)
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		if err := try(); err == nil || !busy(err) || time.Now().After(deadline) {
			return err
		}
		time.Sleep(pause)
	}
}
