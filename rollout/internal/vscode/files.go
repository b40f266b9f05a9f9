// Package vscode reads the chats of VS Code, which are mostly Copilot's:
//
//	workspaceStorage/HASH/chatSessions/ID.jsonl  a log of changes to a document, or in older versions ID.json, the document
//	workspaceStorage/HASH/workspace.json         the folder
//	globalStorage/emptyWindowChatSessions/       the chats of windows with no folder
package vscode

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/environ"
	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/rollout/internal/history"
	"github.com/threadls/threadls/rollout/internal/source"
)

const chatsFolder, folderlessChats = "chatSessions", "emptyWindowChatSessions"

// Format is that of VS Code.
var Format = history.Format{
	Agent:   "vscode",
	Product: "VS Code",
	New:     func(b *history.Builder) history.Decoder { return &decoder{b: b} },
	Claims: func(path string) bool {
		dir := filepath.Base(filepath.Dir(path))
		return (dir == chatsFolder || dir == folderlessChats) && strings.HasPrefix(filepath.Ext(path), ".json")
	},
	Matches: func(record tape.Value) bool {
		chat := record.Get("v").Or(record)
		return chat.Get("requests").IsArray() && chat.Get("creationDate").Or(chat.Get("responderUsername")).Exists()
	},
	Load: load,
	Roots: func(env environ.Env) []history.Root {
		return append(history.EditorRoots(env, "workspaceStorage"), history.EditorRoots(env, "globalStorage", folderlessChats)...)
	},
	Only: func(dir string) string {
		if filepath.Base(filepath.Dir(dir)) == "workspaceStorage" { // The rest is other extensions'.
			return chatsFolder
		}
		return ""
	},
}

func load(path string) (s history.Stored, err error) {
	chat, damage, err := readChat(path)
	if err != nil {
		return s, err
	} else if version := chat.Get("version"); version.Int() > 3 {
		return s, fmt.Errorf("%w: %s", history.ErrUnknownVersion, version.Raw())
	}
	s.Header = history.Header{
		ID: chat.Get("sessionId").Str(), Title: chat.Get("customTitle").Str(), Cwd: folderOf(path),
		CreatedAt: history.Millis(chat.Get("creationDate").Int()),
	}
	requests := slices.Collect(chat.Get("requests").Items())
	s.Len, s.Settled = int64(len(requests)), int64(len(requests))
	if s.Len > 0 {
		last := requests[s.Len-1]
		if state := last.Get("modelState").Get("value"); state.Exists() && (state.Int() == pending || state.Int() == needsInput) {
			s.Settled--
		} else { // Typing into the chat's box changes the file, but not the conversation.
			s.Header.UpdatedAt = history.Millis(last.Get("modelState").Get("completedAt").Or(last.Get("timestamp")).Int())
		}
	}
	if damage {
		s.Len++
		s.Settled = s.Len
	}
	s.Load = func(i int64) ([]byte, error) {
		if i == int64(len(requests)) {
			return nil, nil
		}
		return history.Record(history.Members(requests[i], "timestamp", "message", "variableData", "modelId", "modelState", "isCanceled", "response", "result")), nil
	}
	return s, nil
}

// folderOf returns the folder of a chat's window, or the one that holds its workspace's file.
func folderOf(path string) string {
	window := source.ReadJSON(filepath.Join(filepath.Dir(filepath.Dir(path)), "workspace.json"))
	if file := history.LocalPath(window.Get("workspace").Str()); file != "" {
		return filepath.Dir(file)
	}
	return history.LocalPath(window.Get("folder").Str())
}
