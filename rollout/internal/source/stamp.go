package source

import (
	"fmt"
	"os"
)

// A Stamp changes whenever what it is of does.
type Stamp struct{ Size, ModTime int64 }

// Stat returns the stamp of a regular file, together with those of some others that exist.
func Stat(path string, others ...string) (Stamp, error) {
	info, err := os.Stat(path)
	if err != nil {
		return Stamp{}, err
	} else if !info.Mode().IsRegular() {
		return Stamp{}, fmt.Errorf("%s is not a regular file", path)
	}
	stamp := Stamp{info.Size(), info.ModTime().UnixNano()}
	for _, other := range others {
		if more, err := Stat(other); err == nil && more.Size > 0 {
			stamp = Stamp{stamp.Size + more.Size, max(stamp.ModTime, more.ModTime)}
		}
	}
	return stamp, nil
}
