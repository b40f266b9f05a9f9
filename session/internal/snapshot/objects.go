package snapshot

import (
	"bytes"
	"crypto/sha1"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/klauspost/compress/zlib"
)

// An ID names a file's content, or a tree.
type ID [sha1.Size]byte

func (id ID) String() string { return hex.EncodeToString(id[:]) }

// ParseID is the inverse of [ID.String].
func ParseID(s string) (id ID, ok bool) {
	if len(s) != 2*len(id) {
		return id, false
	}
	_, err := hex.Decode(id[:], []byte(s))
	return id, err == nil
}

func header(kind string, content []byte) []byte {
	return fmt.Appendf(nil, "%s %d\x00", kind, len(content))
}

func hash(kind string, content []byte) ID {
	h := sha1.New()
	h.Write(header(kind, content))
	h.Write(content)
	return ID(h.Sum(nil))
}

var packers = sync.Pool{New: func() any {
	w, _ := zlib.NewWriterLevel(nil, zlib.BestSpeed) // The level is valid.
	return w
}}

func deflate(to *bytes.Buffer, parts ...[]byte) {
	w := packers.Get().(*zlib.Writer)
	defer packers.Put(w)
	w.Reset(to)
	for _, part := range parts {
		_, _ = w.Write(part) // A buffer takes all.
	}
	_ = w.Close()
}

func loosePath(objects string, id ID) string {
	name := id.String()
	return filepath.Join(objects, name[:2], name[2:])
}

// Put stores a file's content.
func (v *Vault) Put(content []byte) (ID, error) { return v.put("blob", content) }

func (v *Vault) put(kind string, content []byte) (ID, error) {
	id := hash(kind, content)
	v.mu.Lock()
	known := v.stored[id]
	v.mu.Unlock()
	if known {
		return id, nil
	}
	path := loosePath(filepath.Join(v.dir, "objects"), id)
	if info, err := os.Lstat(path); err != nil || info.Size() == 0 { // A loss of power leaves empty files.
		var packed bytes.Buffer
		deflate(&packed, header(kind, content), content)
		_ = os.Mkdir(filepath.Dir(path), 0o700) // The write says what is wrong.
		if err := v.writeFile(path, packed.Bytes()); err != nil {
			return id, err
		}
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.stored[id] = true
	return id, nil
}

// putTrees stores many trees as one pack, since a file for each would take a block of the disk.
func (v *Vault) putTrees(trees map[ID][]byte) error {
	const few, treeType = 64, 2
	if len(trees) <= few {
		for _, content := range trees {
			if _, err := v.put("tree", content); err != nil {
				return err
			}
		}
		return nil
	}
	pack := bytes.NewBuffer(binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), uint32(len(trees))))
	for _, content := range trees {
		pack.WriteByte(0x80 | treeType<<4 | byte(len(content)&0xf))
		pack.Write(binary.AppendUvarint(nil, uint64(len(content)>>4)))
		deflate(pack, content)
	}
	sum := sha1.Sum(pack.Bytes())
	if _, err := v.private(append(pack.Bytes(), sum[:]...), "index-pack", "--stdin", "--threads=1"); err != nil {
		return err
	}
	for id := range trees {
		v.stored[id] = true
	}
	return nil
}
