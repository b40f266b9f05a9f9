package catalog

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/klauspost/compress/zstd"
	"go.uber.org/zap"

	"github.com/threadls/threadls/internal/safefile"
	"github.com/threadls/threadls/rollout"
)

// A kept copy lies under kept/ at its original's whole path, packed, and has
// its original's modification time. It gives way only to a file that has as
// much. Otherwise it is set aside, and so becomes a session of its own.

const (
	packed = ".zst"
	// recopyAfter keeps a file that is still growing, or cannot be copied, from being packed over and over.
	recopyAfter = 5 * time.Minute
)

func (c *Catalog) keptDir() string { return filepath.Join(c.dir, "kept") }

func (c *Catalog) copyOf(path string) string {
	return filepath.Join(c.keptDir(), strings.Replace(strings.TrimSuffix(path, packed), `:\`, `\`, 1)) + packed
}

// keepCopies copies what is due, until somebody waits for a round.
func (c *Catalog) keepCopies() {
	var packer *zstd.Encoder
	for _, f := range c.uncopied() {
		if c.isCalledAway() {
			c.copiesDue.Store(true)
			return
		}
		if packer == nil {
			packer, _ = zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20)) // These options are valid.
		}
		var err error
		c.writing.Lock()
		if c.isWanted(f) {
			// The session's own file goes last, as the sign that the rest is there.
			for _, path := range append(rollout.Companions(f.path), f.path) {
				err = errors.Join(err, c.keepCopy(path, packer))
			}
		}
		if !c.isWanted(f) { // It may have been deleted just now.
			err = c.removeCopy(c.copyOf(f.path))
		}
		c.writing.Unlock()
		c.noteCopy(f, err)
	}
	c.updateRound(func(r *round) { r.copied = len(c.copied) > 0 })
}

// noteCopy logs only the first of a file's failures in a row.
func (c *Catalog) noteCopy(f *file, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err == nil {
		c.copied[f.path] = f.stamp
		delete(c.uncopiable, f.path)
		return
	}
	if _, again := c.uncopiable[f.path]; !again {
		c.logger.Warn("cannot keep a copy", zap.String("path", f.path), zap.Error(err))
	}
	c.uncopiable[f.path] = time.Now()
}

// uncopied returns the files whose copy is to be made, renewed or removed.
func (c *Catalog) uncopied() (files []*file) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for id, holders := range c.holders {
		f := holders[0]
		copied, has := c.copied[f.path]
		growing := has && time.Since(time.Unix(0, f.stamp.ModTime)).Abs() < recopyAfter
		failing := time.Since(c.uncopiable[f.path]) < recopyAfter
		if !f.kept && c.keep && c.roots[f.root].Expires && c.isNative(id) && copied != f.stamp && !growing && !failing {
			files = append(files, f)
		}
	}
	return files
}

func (c *Catalog) isWanted(f *file) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return !c.deleted[f.header.ID] && !c.excluded(f.header.Cwd, f.path)
}

func (c *Catalog) keepCopy(path string, packer *zstd.Encoder) error {
	original, err := os.Open(path)
	if err != nil {
		return err
	}
	defer original.Close()
	info, err := original.Stat()
	if err != nil {
		return err
	}
	target := c.copyOf(path)
	if have, err := os.Lstat(target); err == nil && have.ModTime().Equal(info.ModTime()) {
		return nil
	} else if err == nil && hasMore(target, have.ModTime(), path) {
		tag := crc32.ChecksumIEEE(fmt.Append(nil, path, have.ModTime().UnixNano()))
		if err := safefile.Rename(target, rollout.Aside(target, fmt.Sprintf("%08x", tag))); err != nil {
			return err
		}
		c.touch(target)
	}
	if err := safefile.MkdirAll(c.dir, filepath.Dir(target)); err != nil {
		return err
	}
	err = safefile.Replace(target, func(w io.Writer) error {
		if isPacked(path) {
			_, err := io.Copy(w, original)
			return err
		}
		packer.Reset(w)
		_, err := io.Copy(packer, original)
		return errors.Join(err, packer.Close())
	})
	if err != nil {
		return err
	}
	return os.Chtimes(target, time.Time{}, info.ModTime())
}

// hasMore reports whether a copy has part of a conversation that its original
// has lost, as when an agent writes on in a file that it had deleted.
func hasMore(kept string, modified time.Time, original string) bool {
	before, err := rollout.Describe(kept)
	if err != nil {
		return !errors.Is(err, rollout.ErrNotHistory)
	}
	now, err := rollout.Describe(original)
	// A file with no times in it seems to have begun when it was last changed.
	beganLater := now.CreatedAt.After(before.CreatedAt) && !before.CreatedAt.Equal(modified.Truncate(time.Millisecond))
	return err != nil || beganLater || unpackedSize(original) < unpackedSize(kept)
}

// unpackedSize counts as much of a file as can be read.
func unpackedSize(path string) int64 {
	if !isPacked(path) {
		now, _ := rollout.Stat(path)
		return now.Size
	}
	f, err := os.Open(path)
	if err != nil {
		return 0
	}
	defer f.Close()
	unpacker, _ := zstd.NewReader(f, zstd.WithDecoderConcurrency(1)) // The option is valid.
	defer unpacker.Close()
	size, _ := io.Copy(io.Discard, unpacker)
	return size
}

// removeCopy removes a copy, with the companions that are its alone, and any beside it that a crash left half made.
func (c *Catalog) removeCopy(path string) (err error) {
	safefile.RemoveUnfinished(filepath.Dir(path))
	stem := strings.TrimSuffix(path, ".jsonl"+packed)
	for _, doomed := range append(rollout.Companions(path), path) {
		if strings.HasPrefix(doomed, stem) {
			if failure := os.Remove(doomed); !errors.Is(failure, fs.ErrNotExist) {
				err = errors.Join(err, failure)
			}
			// Even the names of empty folders would say what the user worked on.
			for dir := filepath.Dir(doomed); dir != c.keptDir() && os.Remove(dir) == nil; {
				dir = filepath.Dir(dir)
			}
		}
	}
	return err
}

// Copies describe what is kept.
type Copies struct {
	Dir  string
	Size int64
}

// UnannouncedCopies returns the copies once in the life of a store, when the first have all been made.
func (c *Catalog) UnannouncedCopies() (Copies, bool) {
	c.mu.Lock()
	due := c.round.copied
	c.mu.Unlock()
	if !due {
		return Copies{}, false
	}
	told, err := safefile.Open(filepath.Join(c.keptDir(), "told"), os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	if err != nil {
		return Copies{}, false
	}
	_ = told.Close()
	copies := Copies{Dir: c.keptDir()}
	_ = filepath.WalkDir(copies.Dir, func(_ string, e fs.DirEntry, err error) error {
		if err == nil && !e.IsDir() {
			if info, err := e.Info(); err == nil {
				copies.Size += info.Size()
			}
		}
		return nil
	})
	return copies, true
}
