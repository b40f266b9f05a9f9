package cursor

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/threadls/threadls/internal/environ"
	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/rollout/internal/history"
	"github.com/threadls/threadls/rollout/internal/source"
)

const storeName = "store.db"

// Chats is the format of Cursor's terminal program. A chat is blobs that are named by their hashes. The latest root
// is a Protocol Buffer that lists the messages, which are JSON.
var Chats = history.Format{
	Agent:   agent,
	Product: product,
	Variant: "chat",
	New:     func(b *history.Builder) history.Decoder { return &messageDecoder{b: b} },
	Claims:  func(path string) bool { return filepath.Base(path) == storeName },
	Load:    loadChat,
	Roots: func(env environ.Env) (roots []history.Root) {
		dirs := []string{history.Folder(env, "CURSOR_CONFIG_DIR", ".cursor")}
		if config := env.Get("XDG_CONFIG_HOME"); filepath.IsAbs(config) && env.Get("CURSOR_CONFIG_DIR") == "" {
			dirs = append(dirs, filepath.Join(config, "cursor"))
		}
		for _, dir := range dirs {
			roots = append(roots, history.RootsAt(dir, "chats")...)
		}
		return roots
	},
	WrittenWith: func(path string) []string {
		if filepath.Base(path) != storeName {
			return nil
		}
		return []string{path + source.WriteAheadSuffix}
	},
}

// The fields of a root, and the one of an archive, which lists the messages that a summary has replaced.
const (
	messagesField = 1
	foldersField  = 9
	archivesField = 13
	archivedField = 1
)

// A store is the database of a chat. It keeps its first error.
type store struct {
	*source.Database
	err error
}

func (s *store) blob(hash []byte) []byte {
	data, err := s.Value("SELECT data FROM blobs WHERE id = ?", hex.EncodeToString(hash))
	s.err = cmp.Or(s.err, err)
	return []byte(data)
}

// fields returns those of a blob that hold bytes, by number.
func (s *store) fields(hash []byte) map[uint64][][]byte {
	fields := map[uint64][][]byte{}
	for data := s.blob(hash); len(data) > 0; {
		tag, tagSize := binary.Uvarint(data)
		data = data[max(tagSize, 0):]
		length, size := binary.Uvarint(data)
		switch tag & 7 {
		case 0: // A number.
			length = 0
		case 1, 5: // Of 64 or 32 bits.
			length, size = 0, map[uint64]int{1: 8, 5: 4}[tag&7]
		}
		if tagSize <= 0 || size <= 0 || size > len(data) || length > uint64(len(data)-size) {
			s.err = cmp.Or(s.err, errors.New("it is damaged: its list of messages cannot be read"))
			break
		}
		if end := size + int(length); tag&7 == 2 {
			fields[tag>>3] = append(fields[tag>>3], data[size:end])
		}
		data = data[size+int(length):]
	}
	return fields
}

func loadChat(path string) (chat history.Stored, err error) {
	db, err := source.OpenDatabase(path)
	if err != nil {
		return chat, err
	}
	s := &store{Database: db}
	chat.Close = db.Close
	if version, _ := db.Value("PRAGMA user_version"); history.Number(version) > 1 {
		return chat, fmt.Errorf("%w: %s", history.ErrUnknownVersion, version)
	}
	var encoded string
	encoded, s.err = db.Value("SELECT value FROM meta WHERE key = '0'")
	decoded, _ := hex.DecodeString(encoded) // A chat with none is empty.
	meta := tape.Parse(decoded)
	rootHash, _ := hex.DecodeString(meta.Get("latestRootBlobId").Str())
	root := s.fields(rootHash)
	chat.Header = history.Header{
		ID: cmp.Or(meta.Get("agentId").Str(), filepath.Base(filepath.Dir(path))), Model: meta.Get("lastUsedModel").Str(),
		CreatedAt: history.Millis(meta.Get("createdAt").Int()), ParentID: meta.Get("subagentInfo").Get("parentAgentId").Str(),
	}
	if name := meta.Get("name"); !name.Is("New Agent") {
		chat.Header.Title = name.Str()
	}
	for _, uri := range root[foldersField] {
		chat.Header.Cwd = cmp.Or(chat.Header.Cwd, history.LocalPath(string(uri)))
	}
	var messages [][]byte
	for _, archive := range root[archivesField] {
		messages = append(messages, s.fields(archive)[archivedField]...)
	}
	messages = append(messages, root[messagesField]...)
	chat.Len, chat.Settled = int64(len(messages)), int64(len(messages))
	chat.Load = func(i int64) ([]byte, error) {
		message := s.blob(messages[i])
		return message, s.err
	}
	return chat, s.err
}
