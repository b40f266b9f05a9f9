package review

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/threadls/threadls/session/internal/snapshot"
)

// A File is one that the spans changed.
type File struct {
	Path   string
	Old    *File // Where it was, if it was renamed.
	Binary bool
	Users  bool // The user may have made some of its changes.
	Hunks  []*Hunk

	first, base, tip, now         snapshot.Entry // The first is the base, less what was done between spans.
	baseLines, tipLines, nowLines []string
	mixed                         bool // Between spans, someone changed what one had changed.
	renamed                       bool // It is another's Old.
	steps                         []step
}

// Status is what happened to a file.
type Status int

// The statuses.
const (
	Modified Status = iota
	Added
	Deleted
	Renamed
)

// Status says what happened to the file.
func (f *File) Status() Status {
	switch {
	case f.Old != nil:
		return Renamed
	case f.base == f.tip:
		return Modified
	case f.base.Kind == snapshot.Absent:
		return Added
	case f.tip.Kind == snapshot.Absent:
		return Deleted
	}
	return Modified
}

// Conflicts reports whether some of the file's changes cannot be taken back without someone else's.
func (f *File) Conflicts() bool {
	return f.mixed || f.has(Conflict)
}

func (f *File) has(state State) bool {
	return slices.ContainsFunc(f.Hunks, func(h *Hunk) bool { return h.State == state })
}

// A Hunk is the least that can be taken back: some lines, a file's permissions, or a whole file.
type Hunk struct {
	ID                string // It stays the same while other parts of the file change.
	State             State
	Line              int // Where it is now, from 1.
	Removed, Inserted int // Counts of lines.
	Diff              string

	part part
	back edit // Of the lines that are there now.
}

// State is what has become of a hunk.
type State int

// The states.
const (
	Present State = iota
	Reverted
	Conflict // It has been changed again.
)

type part int

const (
	wholeFile part = iota
	someLines
	permissions
)

func stateOf[T comparable](base, tip, now T) State {
	switch now {
	case tip:
		return Present
	case base:
		return Reverted
	}
	return Conflict
}

func hunkID(facts ...any) string {
	return fmt.Sprintf("%.4x", sha256.Sum256(fmt.Appendf(nil, "%#v", facts)))
}

// judge cuts a file's changes into hunks, and finds what a version has of them.
func (r *Review) judge(f *File, now snapshot.Entry) error {
	f.now, f.Hunks, f.Binary = leaf(now), nil, false
	for lines, e := range map[*[]string]snapshot.Entry{&f.baseLines: f.base, &f.tipLines: f.tip, &f.nowLines: f.now} {
		if *lines = nil; !e.IsLeaf() {
			continue
		}
		content, err := r.vault.Read(e.ID)
		if err != nil {
			return err
		}
		if *lines = splitLines(content); !isText(content) {
			f.Binary, *lines = f.Binary || lines != &f.nowLines, []string{e.ID.String()}
			if lines == &f.nowLines {
				*lines = nil
				now.Kind = snapshot.LeftOut // No line of it can be taken back.
			}
		}
	}
	whole := &Hunk{ID: hunkID(f.Path, f.base, f.tip), State: stateOf(f.base, f.tip, f.now), Line: 1}
	switch {
	case f.base == f.tip:
	case f.Binary || f.base.Kind != snapshot.File || f.tip.Kind != snapshot.File:
		if !f.Binary {
			whole.Removed, whole.Inserted = len(f.baseLines), len(f.tipLines)
		}
		whole.Diff = describe(f.baseLines, []edit{{0, len(f.baseLines), f.tipLines}}, f.Binary)
		f.Hunks = []*Hunk{whole}
	default:
		if f.base.Perm != f.tip.Perm {
			f.Hunks = []*Hunk{{
				ID: hunkID(f.Path, f.base.Perm, f.tip.Perm), State: stateOf(f.base.Perm, f.tip.Perm, f.now.Perm), Line: 1, part: permissions,
				Diff: fmt.Sprintf("mode %o → %o\n", f.base.Perm, f.tip.Perm),
			}}
		}
		f.Hunks = append(f.Hunks, r.judgeLines(f, now.Kind == snapshot.File)...)
	}
	return nil
}

func (r *Review) judgeLines(f *File, isText bool) (hunks []*Hunk) {
	made, seen := diff(f.baseLines, f.tipLines), map[string]int{}
	var unmarked []edit
	for _, e := range made {
		id := hunkID(f.Path, f.baseLines[e.start:e.end], e.lines)
		if seen[id]++; seen[id] > 1 {
			id = hunkID(id, seen[id])
		}
		hunks = append(hunks, &Hunk{ID: id, Removed: e.end - e.start, Inserted: len(e.lines), Diff: describe(f.baseLines, []edit{e}, false), part: someLines})
		if !r.reverted[id] {
			unmarked = append(unmarked, e)
		}
	}
	// Where lines repeat, a diff cannot tell which of them went. So it is
	// trusted only for what the marks do not explain.
	explained := slices.Equal(apply(f.baseLines, unmarked), f.nowLines)
	sinceBase := diff(f.baseLines, f.nowLines)
	var standing []edit
	var rest []*Hunk
	asBefore := map[*Hunk]bool{}
	for i, h := range hunks {
		var moved edit
		moved, asBefore[h] = made[i].after(sinceBase)
		h.Line = min(moved.start+1, max(1, len(f.nowLines)))
		switch {
		case !isText:
			h.State = Conflict
		case f.now.ID == f.base.ID, f.now.ID != f.tip.ID && r.reverted[h.ID] && (explained || asBefore[h]):
			h.State = Reverted
		default:
			standing, rest = append(standing, made[i]), append(rest, h)
		}
	}
	since := diff(apply(f.baseLines, standing), f.nowLines)
	for i, back := range invert(f.baseLines, standing) {
		h, intact := rest[i], false
		if h.back, intact = back.after(since); intact {
			h.Line = h.back.start + 1
		} else if h.State = Conflict; asBefore[h] && (r.reverted[h.ID] || !standing[i].mayLieIn(sinceBase)) {
			h.State = Reverted
		}
	}
	return hunks
}

// without stores a file as it is now, less the chosen hunks that are present.
func (r *Review) without(f *File, chosen func(*Hunk) bool) (e snapshot.Entry, err error) {
	e = f.now
	var edits []edit
	for _, h := range f.Hunks {
		switch {
		case h.State != Present || !chosen(h):
		case h.part == wholeFile:
			return f.base, nil
		case h.part == permissions:
			e.Perm = f.base.Perm
		default:
			edits = append(edits, h.back)
		}
	}
	if edits != nil {
		e.ID, err = r.vault.Put([]byte(strings.Join(apply(f.nowLines, edits), "")))
	}
	return e, err
}

// Original returns a file's text as it would be if all that can be were taken back.
func (r *Review) Original(f *File) ([]byte, error) {
	e, err := r.without(cmp.Or(f.Old, f), anyHunk)
	if err != nil || !e.IsLeaf() {
		return nil, err
	}
	return r.vault.Read(e.ID)
}

// describe writes edits as the hunks of a unified diff.
func describe(text []string, edits []edit, binary bool) string {
	const context = 2
	if binary {
		return ""
	}
	var b strings.Builder
	write := func(mark string, lines []string) {
		for _, line := range lines {
			if b.WriteString(mark + line); !strings.HasSuffix(line, "\n") {
				b.WriteString("\n\\ No newline at end of file\n")
			}
		}
	}
	for _, e := range edits {
		from, to := max(0, e.start-context), min(len(text), e.end+context)
		fmt.Fprintf(&b, "@@ -%d,%d +%d,%d @@\n", min(from+1, to), to-from, min(from+1, to+e.growth()), to-from+e.growth())
		write(" ", text[from:e.start])
		write("-", text[e.start:e.end])
		write("+", e.lines)
		write(" ", text[e.end:to])
	}
	return b.String()
}
