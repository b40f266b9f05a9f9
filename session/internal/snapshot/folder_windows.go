package snapshot

import (
	"io/fs"
	"os"
)

func readFolder(path string) ([]item, error) {
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	items := make([]item, 0, len(entries))
	for _, e := range entries {
		it := item{name: e.Name(), Entry: leftOut}
		if info, err := e.Info(); err == nil {
			it.stamp, it.Entry = stamp{Size: info.Size(), Modified: info.ModTime().UnixNano()}, entryOf(info.Mode())
			it.form = byte(it.Kind >> 12)
		}
		items = append(items, it)
	}
	return items, nil
}

func isShared(fs.FileInfo) bool { return false }
