package snapshot

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Reading and packing a whole repository would take seconds, and as much disk
// again. But its index names the content of each file that has not changed, so
// that is borrowed: as hard links, which the user's `git gc` cannot take away.

// worthBorrowing is the weight of files from which that is quicker than reading them.
const worthBorrowing = 1 << 20

// borrow gives files their ids where a repository has their very bytes, and returns the rest.
func (s *scan) borrow(repository string, files []file) []file {
	if weight(files) < worthBorrowing {
		return files
	}
	if s.indexes[repository] == nil {
		s.readIndexAhead(repository)
	}
	dir, index := s.abs(repository), s.indexes[repository]()
	ids := map[*item]ID{}
	var candidates []file
	var paths []byte
	for _, f := range files {
		p := strings.TrimPrefix(f.path, join(repository, ""))
		// A file from the index's own moment may have changed since with no trace.
		if e := index.files[p]; e.Stamp == f.stamp && f.stamp.Modified < index.written {
			ids[f.item], candidates, paths = e.ID, append(candidates, f), append(append(paths, p...), 0)
		}
	}
	if len(candidates) == 0 {
		return files
	}
	var filtered map[string]bool
	var checking sync.WaitGroup
	checking.Go(func() { filtered = s.filtered(dir, paths) })
	sizes := s.fetch(index.objects, candidates, ids)
	checking.Wait()
	for _, f := range candidates {
		// Converting line endings always changes the size.
		if size, ok := sizes[ids[f.item]]; ok && size == f.stamp.Size && filtered != nil && !filtered[strings.TrimPrefix(f.path, join(repository, ""))] {
			f.ID = ids[f.item]
		}
	}
	return slices.DeleteFunc(slices.Clone(files), func(f file) bool { return f.ID != ID{} })
}

// A gitIndex is what a repository knows of its files.
type gitIndex struct {
	files   map[string]knownFile
	written int64
	objects string // The folder.
}

// willBorrow reports whether a snapshot is sure enough to need the index that it can be read at once.
func (s *scan) willBorrow() bool {
	const bytesPerFile = 100
	info, err := os.Stat(s.abs(".git/index"))
	return len(s.known) == 0 && err == nil && info.Size()/bytesPerFile*blockSize >= worthBorrowing
}

// readIndexAhead begins to read a repository's index. One that cannot be read is empty.
func (s *scan) readIndexAhead(repository string) {
	dir := s.abs(repository)
	read := sync.OnceValue(func() gitIndex {
		out, err := s.run(dir, nil, "rev-parse", "--path-format=absolute", "--git-path", "index", "--git-path", "objects")
		path, objects, _ := strings.Cut(strings.TrimSuffix(out, "\n"), "\n")
		info, statErr := os.Stat(path)
		if err != nil || statErr != nil {
			return gitIndex{}
		}
		return gitIndex{s.readIndex(dir), info.ModTime().UnixNano(), objects}
	})
	s.indexes[repository] = read
	s.reading.Go(func() { read() })
}

// readIndex returns what git knew of each file when it last looked. Git does not
// promise this format, and whatever does not parse is not borrowed.
func (v *Vault) readIndex(dir string) map[string]knownFile {
	out, _ := v.run(dir, nil, "ls-files", "-z", "--stage", "--debug")
	indexed := make(map[string]knownFile, len(out)/200)
	// take returns the text between a label and an end, and moves on.
	take := func(label, end string) (value string) {
		_, out, _ = strings.Cut(out, label)
		value, out, _ = strings.Cut(out, end)
		return value
	}
	number := func(label, end string) int64 {
		n, _ := strconv.ParseInt(take(label, end), 10, 64)
		return n
	}
	for out != "" {
		id, ok := ParseID(take(" ", " "))
		path := take("\t", "\x00")
		changed := number("ctime: ", ":")*int64(time.Second) + number("", "\n")
		modified := number("mtime: ", ":")*int64(time.Second) + number("", "\n")
		size := number("size: ", "\t")
		if take("", "\n"); ok {
			indexed[path] = knownFile{stamp{size, modified, changed}, id}
		}
	}
	return indexed
}

// filtered returns those of some paths whose content git rewrites, or nil if that is unknown.
func (v *Vault) filtered(dir string, paths []byte) map[string]bool {
	out, err := v.run(dir, paths, "check-attr", "-z", "--all", "--stdin")
	if err != nil {
		return nil
	}
	filtered := map[string]bool{}
	for fields := range slices.Chunk(strings.Split(out, "\x00"), 3) {
		if len(fields) == 3 && slices.Contains([]string{"filter", "ident", "working-tree-encoding"}, fields[1]) {
			filtered[fields[0]] = true
		}
	}
	return filtered
}

// fetch links the objects of files into the private directory, and returns the sizes of those that are there.
func (v *Vault) fetch(objects string, files []file, ids map[*item]ID) map[ID]int64 {
	sizes := make(map[ID]int64, len(files))
	check := func() {
		var request []byte
		for _, f := range files {
			request = append(append(request, ids[f.item].String()...), '\n')
		}
		out, _ := v.private(request, "cat-file", "--batch-check=%(objectname) %(objectsize)", "--buffer")
		for line := range strings.Lines(out) {
			name, digits, _ := strings.Cut(strings.TrimSpace(line), " ")
			id, _ := ParseID(name)
			if size, err := strconv.ParseInt(digits, 10, 64); err == nil {
				sizes[id] = size
			}
		}
		files = slices.DeleteFunc(slices.Clone(files), func(f file) bool { _, ok := sizes[ids[f.item]]; return ok })
	}
	ours := filepath.Join(v.dir, "objects")
	if packs, _ := os.ReadDir(filepath.Join(ours, "pack")); len(packs) > 0 {
		check()
	}
	if weight(files) >= worthBorrowing && linkPacks(filepath.Join(objects, "pack"), filepath.Join(ours, "pack")) {
		check()
	}
	if len(files) > 0 {
		_ = each(v.ctx, len(files), func(i int) error { // What is not linked is read.
			from, to := loosePath(objects, ids[files[i].item]), loosePath(ours, ids[files[i].item])
			if os.IsNotExist(os.Link(from, to)) {
				_ = os.Mkdir(filepath.Dir(to), 0o700)
				_ = os.Link(from, to)
			}
			return nil
		})
		check()
	}
	return sizes
}

func linkPacks(from, to string) (linked bool) {
	entries, _ := os.ReadDir(from)
	for _, e := range entries {
		if name, ok := strings.CutSuffix(e.Name(), ".idx"); ok && os.Link(filepath.Join(from, name+".pack"), filepath.Join(to, name+".pack")) == nil {
			linked = os.Link(filepath.Join(from, e.Name()), filepath.Join(to, e.Name())) == nil || linked
		}
	}
	return linked
}
