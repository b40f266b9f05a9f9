//go:build unix

package harness

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/threadls/threadls/internal/editor"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/socket"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/transcript/view"
)

// A Viewer is an editor that draws items, and gets no events.
type Viewer struct{ *Editor }

// Viewer opens one on the workspace.
func (w *World) Viewer() Viewer {
	return Viewer{w.open(Binary(), editor.Options{Name: "viewer", Feed: socket.FeedItems})}
}

// update needs the lock.
func (e *Editor) update(params json.RawMessage) {
	u := jsonx.Peek[view.Update](params)
	maps.DeleteFunc(e.items, func(key string, it view.Item) bool { return u.Fresh && it.Seq == 0 || slices.Contains(u.Removed, key) })
	for _, it := range u.Items {
		e.items[it.Key] = it
	}
	if more := u.Appended; more != nil {
		e.items[more.Key].Body[0].Text += more.Text
	}
	e.lastSeq[u.SessionID] = u.LastSeq
}

// AwaitItem returns the first item that matches.
func (v Viewer) AwaitItem(what string, matches func(view.Item) bool) (found view.Item) {
	v.world.T.Helper()
	v.until(what, func() bool {
		all := v.sorted()
		i := slices.IndexFunc(all, matches)
		if i >= 0 {
			found = all[i]
		}
		return i >= 0
	})
	return found
}

func (v Viewer) sorted() []view.Item {
	return slices.SortedFunc(maps.Values(v.items), func(a, b view.Item) int { return cmp.Compare(a.Seq, b.Seq) })
}

// Items returns what it has from following its session, once that is up to date, and the newest page.
func (v Viewer) Items() (followed, paged []view.Item) {
	v.world.T.Helper()
	id := v.Get().ID
	page := Do(v.Editor, command.Items, command.ItemsArgs{})
	v.until("the last update", func() bool {
		followed = v.sorted()
		return v.lastSeq[id] >= page.LastSeq
	})
	return followed, page.Items
}
