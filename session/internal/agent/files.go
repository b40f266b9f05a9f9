package agent

import (
	"io"
	"os"
)

// FileEnd returns the last MiB of a file that an agent is writing, or nothing if it cannot be read.
func FileEnd(path string) []byte {
	const limit = 1 << 20
	f, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil && info.Size() > limit {
		_, _ = f.Seek(-limit, io.SeekEnd)
	}
	end, _ := io.ReadAll(io.LimitReader(f, limit))
	return end
}
