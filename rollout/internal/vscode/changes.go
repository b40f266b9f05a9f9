package vscode

import (
	"errors"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/rollout/internal/history"
	"github.com/threadls/threadls/rollout/internal/source"
)

// The kinds of change.
const (
	replaceAll = iota
	set
	push // It first cuts the list to the length i, if that is given.
	remove
)

// readChat returns the document that a file holds or adds up to, and whether a change had to be skipped.
func readChat(path string) (chat tape.Value, damage bool, err error) {
	if strings.HasSuffix(path, ".json") {
		chat, err = source.ReadDocument(path)
		return chat, false, err
	}
	var document any
	err = source.Scan(path, 0, func(r source.Record) bool {
		change := tape.Parse(slices.Clone(r.Value.Raw()))
		switch kind := change.Get("kind"); {
		case r.Damage != "":
			damage = true
		case !kind.Exists():
			document = change
		case kind.Int() == replaceAll:
			document = change.Get("v")
		default:
			document = applied(document, slices.Collect(change.Get("k").Items()), change)
		}
		return true
	})
	if err != nil {
		return chat, false, err
	} else if stamp, _ := source.Stat(path); document == nil && stamp.Size > 0 {
		return chat, false, errors.New("it is damaged: it begins with no whole chat")
	}
	whole, err := jsonx.Marshal(encodable(document))
	return tape.Parse(whole), damage, err
}

// applied returns a node with a change made at a path below it. A node is a [tape.Value] until a change opens it
// into a map or a slice, so that the work follows the changes and not the document. A path that leads nowhere changes nothing.
func applied(node any, path []tape.Value, change tape.Value) any {
	if len(path) == 0 {
		return changed(node, change)
	}
	switch node := opened(node).(type) {
	case map[string]any:
		key := path[0].Str()
		node[key] = applied(node[key], path[1:], change)
		return node
	case []any:
		if i := path[0].Int(); 0 <= i && i < int64(len(node)) {
			node[i] = applied(node[i], path[1:], change)
		}
		return node
	}
	return node
}

func changed(node any, change tape.Value) any {
	switch change.Get("kind").Int() {
	case set:
		return change.Get("v")
	case remove:
		return nil
	case push:
		list, _ := opened(node).([]any)
		if length := change.Get("i"); length.Exists() {
			list = list[:min(max(length.Int(), 0), int64(len(list)))]
		}
		for item := range change.Get("v").Items() {
			list = append(list, item)
		}
		return list
	}
	return node
}

func opened(node any) any {
	switch v, _ := node.(tape.Value); {
	case v.IsObject():
		members := map[string]any{}
		for name, member := range v.Members() {
			members[name] = member
		}
		return members
	case v.IsArray():
		items := []any{}
		for item := range v.Items() {
			items = append(items, item)
		}
		return items
	}
	return node
}

// encodable replaces the values that are still closed with their JSON.
func encodable(node any) any {
	switch node := node.(type) {
	case tape.Value:
		return history.Raw(node)
	case map[string]any:
		for name, member := range node {
			node[name] = encodable(member)
		}
	case []any:
		for i, item := range node {
			node[i] = encodable(item)
		}
	}
	return node
}
