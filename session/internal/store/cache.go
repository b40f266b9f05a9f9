package store

import (
	"encoding/json"
	"hash/crc32"
	"os"
	"path/filepath"

	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/safefile"
)

// cacheEvery bounds the part of a log that Load must read after a crash.
const cacheEvery = 256 << 10

// cacheFile is state.json. It is written in place and never synced: its
// checksum tells a good one from a torn one, or from one of another log.
type cacheFile struct {
	Version  int             `json:"version"`
	Size     int64           `json:"size"`
	LastSeq  int64           `json:"lastSeq"`
	Checksum uint32          `json:"checksum"`
	State    json.RawMessage `json:"state"`
}

// checksum covers the state, and the end of the part of the log that it folds.
func (c cacheFile) checksum(log *os.File) (sum uint32, ok bool) {
	end := make([]byte, max(0, min(c.Size, 256)))
	_, err := log.ReadAt(end, c.Size-int64(len(end)))
	return crc32.Update(crc32.ChecksumIEEE(end), crc32.IEEETable, c.State), err == nil
}

func (l *Log) cachePath() string { return filepath.Join(l.dir, "state.json") }

// cache ignores errors: without it the next Load is only slower.
func (l *Log) cache() {
	if l.cached == l.size || l.unterminated {
		return
	}
	l.cached = l.size
	c := cacheFile{Version: l.state.Version(), Size: l.size, LastSeq: l.lastSeq, State: jsonx.MustMarshal(l.state)}
	c.Checksum, _ = c.checksum(l.file)
	if f, err := safefile.Open(l.cachePath(), os.O_WRONLY|os.O_CREATE|os.O_TRUNC); err == nil {
		_, _ = f.Write(jsonx.MustMarshal(c))
		_ = f.Close()
	}
}

// restore skips the part of the log that a valid cache covers.
func (l *Log) restore(log *os.File) {
	var c cacheFile
	data, err := safefile.Read(l.cachePath())
	if err != nil || jsonx.Unmarshal(data, &c) != nil || c.Version != l.state.Version() || c.Size < l.size {
		return
	}
	if sum, ok := c.checksum(log); ok && sum == c.Checksum && jsonx.Unmarshal(c.State, l.state) == nil {
		l.size, l.cached, l.lastSeq = c.Size, c.Size, c.LastSeq
	}
}
