package ui

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/threadls/threadls/internal/chat"
	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/lspserver/internal/document"
	"github.com/threadls/threadls/session/wire"
	"github.com/threadls/threadls/transcript"
	"github.com/threadls/threadls/transcript/view"
)

// A page shows a result that is too long for a message. Each is a new file, so
// that no editor has to reload one, and it lasts until the server ends.

const (
	pageEnding = ".page.md"
	searchLine = "Search for:"
)

func (u *UI) writePage(name, content string) (string, error) {
	path, err := u.folder.Put(fmt.Sprintf("%s.%s%s", name, strings.ToLower(rand.Text()[:4]), pageEnding), content+"\n")
	if err == nil {
		u.mu.Lock()
		defer u.mu.Unlock()
		u.pages[path] = true
	}
	return path, err
}

func (u *UI) showPage(name, content string, line uint32) error {
	path, err := u.writePage(name, content)
	if err != nil {
		return err
	}
	cursor := document.Position(content, document.Offset(content, protocol.Position{Line: line, Character: 1 << 20}))
	return u.show(path, &cursor, false)
}

// Close removes our pages, and the old ones that a crash has left.
func (u *UI) Close() {
	u.mu.Lock()
	defer u.mu.Unlock()
	files, _ := os.ReadDir(u.folder.Dir())
	for _, file := range files {
		path := filepath.Join(u.folder.Dir(), file.Name())
		if info, err := file.Info(); err == nil && strings.HasSuffix(path, pageEnding) && (u.pages[path] || time.Since(info.ModTime()) > 24*time.Hour) {
			_ = os.Remove(path) // The next server tries again.
		}
	}
}

// searchLineNumber is where sessionsPage puts the query.
const searchLineNumber = 4

func sessionsPage(title, query, body string) string {
	return fmt.Sprintf("# %s\n\nGo to definition on a line opens it. A code action runs the search.\n\n%s %s\n%s", title, searchLine, query, body)
}

func entryLine(name, title, agent string, at time.Time) string {
	return fmt.Sprintf("\n- %s %s · %s · %s", chat.Code(name), cmp.Or(text.Line(title, 60), "(no prompt yet)"), text.Line(agent, 20), text.Age(at))
}

func (u *UI) listSessions(all bool) error {
	return tell(u, command.List, command.ListArgs{Filter: wire.Filter{Cwd: u.workspace(), All: all}})
}

func (u *UI) showSessions(_ command.ListArgs, list wire.Listing) error {
	var body strings.Builder
	for _, s := range list.Sessions {
		body.WriteString(entryLine(text.ShortID(s.ID), cmp.Or(s.Error, s.Title), chat.Actor(s), s.UpdatedAt))
		if s.ModelInUse != "" {
			body.WriteString(" · " + text.Line(s.ModelInUse, 40))
		}
		for _, mark := range s.Marks() {
			body.WriteString(" · " + mark)
		}
		if s.Status != transcript.StatusIdle {
			fmt.Fprintf(&body, " · **%s**", stateOf(s))
		}
	}
	if len(list.Sessions) == 0 {
		body.WriteString("\nThere is no session here yet. A code action starts one.")
	} else if list.NextCursor != "" {
		body.WriteString("\n\nThere are older ones, which a search finds.")
	}
	return u.showPage("sessions", sessionsPage("Sessions", "", body.String()), searchLineNumber+2)
}

func (u *UI) showHits(search wire.Search, found wire.Hits) error {
	var body strings.Builder
	for i, hit := range found.Hits {
		name, from := text.ShortID(hit.SessionID), ""
		if hit.Archived != nil {
			name, from = fmt.Sprintf("%s@%d", name, hit.Archived.Key), " · "+hit.Archived.String()
		}
		if i == 0 || !hit.IsBeside(found.Hits[i-1]) {
			body.WriteString(entryLine(name, hit.Title, hit.Agent, hit.At) + from)
		}
		fmt.Fprintf(&body, "\n  - `%s:%d` *%s* %s", name, hit.Seq, hit.Label(), text.Line(hit.Excerpt, 200))
	}
	if len(found.Hits) == 0 {
		body.WriteString("\nNothing matches.")
	} else if found.NextCursor != "" {
		body.WriteString("\n\nThere are more. Add a word to narrow the search.")
	}
	if found.Incomplete {
		body.WriteString("\n\nSome history has yet to be indexed.")
	}
	return u.showPage("search", sessionsPage("Search", text.Line(search.Query, 1000), body.String()), searchLineNumber+3)
}

// An entry is a session on a page, or an event of one.
type entry struct {
	id    string
	key   int64 // Set if the session is in the archive.
	seq   int64
	query string // What the page is a search for.
}

// queryOn returns the words on a page's line for a search, and whether it has that line.
func queryOn(page string) (query string, ok bool) {
	_, rest, ok := strings.Cut(page, "\n"+searchLine)
	query, _, _ = strings.Cut(rest, "\n")
	return query, ok
}

func entryOn(page, line string) (e entry, ok bool) {
	found := regexp.MustCompile("^\\s*- `([\\w-]+)(?:@(\\d+))?(?::(\\d+))?`").FindStringSubmatch(line)
	if found == nil {
		return e, false
	}
	e.key, _ = strconv.ParseInt(found[2], 10, 64)
	e.seq, _ = strconv.ParseInt(found[3], 10, 64)
	e.id = found[1]
	e.query, _ = queryOn(page)
	return e, true
}

// locate writes the file that shows an entry.
func (u *UI) locate(e entry) (*protocol.Location, error) {
	if e.key != 0 {
		pulled, err := do(u, command.PullArchive, wire.PullOptions{Key: e.key})
		if err != nil {
			return nil, err
		}
		e.id = pulled.Session.ID
	}
	got, err := do(u, command.Get, on(e.id))
	if err != nil {
		return nil, err
	}
	if e.seq > 0 {
		return u.writeHit(got.Session, e)
	}
	path, at, err := u.prepareChat(got.Session, "")
	return &protocol.Location{URI: uri.File(path), Range: protocol.Range{Start: at, End: at}}, err
}

// writeHit makes a page of the items around an event, and returns where that has the word that was searched for.
func (u *UI) writeHit(s transcript.Session, e entry) (*protocol.Location, error) {
	page, err := do(u, command.Items, command.ItemsArgs{Target: on(s.ID), Range: view.Range{Around: e.seq, Query: e.query, Limit: 41}})
	if err != nil {
		return nil, err
	}
	r, found := chat.NewRenderer(s), cmp.Or(page.Found, new(view.Found))
	r.Found = found.Key
	content := "# Part of a session\n\nGo to definition on the next line opens its chat.\n" + entryLine(text.ShortID(s.ID), s.Title, s.Agent, s.UpdatedAt)
	var start, end int
	for _, it := range page.Items {
		r.Update(view.Update{Items: []view.Item{it}})
		more := r.Take()
		if it.Key == found.Key {
			start = len(content) + len(more) - len(strings.TrimLeft(more, "\n"))
			if end = start; found.Word != "" && strings.Contains(more, found.Word) {
				start = len(content) + strings.Index(more, found.Word)
				end = start + len(found.Word)
			}
		}
		content += more
	}
	path, err := u.writePage(text.ShortID(s.ID), content)
	return &protocol.Location{URI: uri.File(path), Range: protocol.Range{Start: document.Position(content, start), End: document.Position(content, end)}}, err
}

func (u *UI) pageChoices(d document.Document, at protocol.Position) (choices []choice) {
	if !u.plain() || !strings.HasSuffix(d.Path, pageEnding) {
		return nil
	}
	if choices = u.changesChoices(d, at); choices != nil {
		return choices
	}
	if strings.HasPrefix(d.Text, inventoryTitle) {
		return u.inventoryChoices()
	}
	line, _ := document.Line(d.Text, at)
	if e, ok := entryOn(d.Text, line); ok {
		choices = append(choices, choice{"Open", func() error {
			found, err := u.locate(e)
			if err != nil {
				return err
			}
			return u.show(found.URI.FsPath(), &found.Range.Start, false)
		}})
	}
	if query, ok := queryOn(d.Text); ok {
		search := func(all, inArchive bool) func() error {
			return func() error {
				if strings.TrimSpace(query) == "" {
					return fault.New(fault.InvalidInput, "first type the words after “%s”", searchLine)
				}
				return tell(u, command.Search, wire.Search{Query: query, Filter: wire.Filter{Cwd: u.workspace(), All: all, Limit: 100, InArchive: wire.InArchive{Archive: inArchive}}})
			}
		}
		choices = append(choices, choice{"Search this project", search(false, false)}, choice{"Search all projects", search(true, false)}, choice{"Search the archive", search(true, true)})
	}
	return append(choices,
		choice{"List this project's sessions", func() error { return u.listSessions(false) }},
		choice{"List all sessions", func() error { return u.listSessions(true) }},
		choice{"New session", func() error { return u.start("") }},
	)
}

func (u *UI) showCapabilities(_ command.CapabilitiesArgs, c wire.Capabilities) error {
	var page strings.Builder
	page.WriteString("# Agents")
	for _, a := range c.Agents {
		fmt.Fprintf(&page, "\n\n## %s\n\n%s", text.Line(a.Name, 40), text.Line(cmp.Or(a.Error, a.Title+" "+a.Version+" · "+cmp.Or(a.Login, "not logged in")), 400))
		list := func(title string, lines []string) {
			if len(lines) > 0 {
				page.WriteString("\n\n" + title + ":")
			}
			for _, line := range lines {
				page.WriteString("\n- " + text.Line(line, 400))
			}
		}
		list("Warnings", a.Warnings)
		list("Modes", each(a.Modes, func(m wire.ModeInfo) string { return chat.Code(string(m.Mode)) + " " + m.Enforcement }))
		list("Models", each(a.Models, func(m wire.Model) string { return chat.Code(m.ID) + " " + m.Name }))
		list("Commands", each(a.Skills, func(s wire.Skill) string { return chat.Code("/"+s.Name) + " " + s.Description }))
	}
	return u.showPage("agents", page.String(), 0)
}

func (u *UI) showRules(_ command.Target, result command.RulesResult) error {
	if len(result.Rules) == 0 {
		u.say("There are no rules.")
		return nil
	}
	lines := each(result.Rules, func(r wire.Rule) string { return "\n- " + string(r.Source) + ": " + chat.Code(r.String()) })
	return u.showPage("rules", "# Rules\n"+strings.Join(lines, ""), 0)
}

func each[T, U any](list []T, f func(T) U) []U {
	mapped := make([]U, len(list))
	for i, v := range list {
		mapped[i] = f(v)
	}
	return mapped
}
