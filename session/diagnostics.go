package session

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/threadls/threadls/internal/safefile"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/snapshot"
	"github.com/threadls/threadls/session/internal/workspace"
	"github.com/threadls/threadls/transcript"
)

// diagnosticsPatience is how long editors have to check the files that a turn changed.
const diagnosticsPatience = 5 * time.Second

// Diagnostics are the errors that an editor's language servers have just found in a file.
type Diagnostics struct {
	Path   string       `json:"path"`   // Absolute.
	Digest string       `json:"digest"` // Of the text that they were found in: its SHA-256 in hex, with line feeds alone, and with no byte order mark or final line feed.
	Errors []Diagnostic `json:"errors"` // Empty if it is clean. Leave out warnings.
}

// A Diagnostic is one error.
type Diagnostic struct {
	Line    int    `json:"line"`    // From 1.
	Message string `json:"message"` // What is wrong.
}

func digestOf(content []byte) string {
	s := strings.ReplaceAll(strings.TrimPrefix(string(content), "\ufeff"), "\r\n", "\n")
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.TrimSuffix(s, "\n"))))
}

type diagnosed struct {
	Diagnostics
	at time.Time
}

// A diagnosticsBoard has the latest report on each file.
type diagnosticsBoard struct {
	mu      sync.Mutex
	reports map[string]diagnosed // By real path.
}

func (b *diagnosticsBoard) all() map[string]diagnosed {
	b.mu.Lock()
	defer b.mu.Unlock()
	return maps.Clone(b.reports)
}

// current returns the errors in a folder whose reports are on the present text.
func (b *diagnosticsBoard) current(dir string, editors Editors) (lines []string) {
	reports := b.all()
	for _, path := range slices.Sorted(maps.Keys(reports)) {
		rel, err := filepath.Rel(dir, path)
		if err != nil || !filepath.IsLocal(rel) || len(reports[path].Errors) == 0 {
			continue
		}
		if content, _ := readAttachment(path, editors); digestOf(content) == reports[path].Digest {
			for _, e := range reports[path].Errors {
				lines = append(lines, e.in(rel))
			}
		}
	}
	return lines
}

func (d Diagnostic) in(path string) string {
	return fmt.Sprintf("%s:%d: %s", filepath.ToSlash(path), d.Line, d.Message)
}

// ReportDiagnostics takes what an editor has found.
func (m *Manager) ReportDiagnostics(files []Diagnostics) {
	const mostFiles, mostErrors = 10_000, 200
	b := &m.diagnostics
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.reports == nil || len(b.reports) > mostFiles {
		b.reports = map[string]diagnosed{}
	}
	for _, d := range files[:min(len(files), mostFiles)] {
		d.Errors = slices.Clone(d.Errors[:min(len(d.Errors), mostErrors)])
		for i := range d.Errors {
			d.Errors[i].Message = text.Line(d.Errors[i].Message, 500)
		}
		if path, err := filepath.EvalSymlinks(d.Path); err == nil {
			b.reports[path] = diagnosed{d, time.Now()}
		}
	}
}

// Problems returns the errors that editors have found in a folder's files as they are now, a line each.
func (m *Manager) Problems(caller Caller, cwd string) ([]string, error) {
	dir, err := caller.folder(cwd)
	if err != nil {
		return nil, err
	}
	return m.diagnostics.current(dir, m.editors), nil
}

// A subject is a file whose errors may be new.
type subject struct {
	before, now string // Digests.
	hunks       []*workspace.Hunk
}

// subjects returns the text files that a loop has changed, by absolute path.
func (at site) subjects(ctx context.Context, before, after string) (files map[string]subject, err error) {
	files = map[string]subject{}
	from, _ := snapshot.ParseID(before)
	to, _ := snapshot.ParseID(after)
	err = at.withVault(ctx, restorePatience, func(v *snapshot.Vault) error {
		r, err := workspace.Between(from, to).Review(workspace.Place{Vault: v, Dir: at.cwd, Now: to}, workspace.Scope{})
		if err != nil {
			return err
		}
		for _, f := range r.Files {
			path := filepath.Join(at.cwd, f.Path)
			original, err := r.Original(f, workspace.Pending)
			if content, readErr := safefile.Read(path); err == nil && readErr == nil && !f.IsBinary() {
				files[path] = subject{digestOf(original), digestOf(content), f.Hunks}
			}
		}
		return nil
	})
	return files, err
}

// checkDiagnostics is the gate that goes by the editors' reports.
func (at site) checkDiagnostics(ctx context.Context, loop *repairLoop, after string) (transcript.Verdict, string) {
	if loop.before == "" || after == "" {
		return transcript.VerdictUnknown, "Without checkpoints, it is not known what changed."
	}
	changed, err := at.subjects(ctx, loop.before, after)
	if err != nil {
		return transcript.VerdictUnknown, err.Error()
	}
	reports, missing := at.awaitDiagnostics(ctx, changed)
	var found []string
	for _, path := range slices.Sorted(maps.Keys(reports)) {
		rel, err := filepath.Rel(at.cwd, path)
		file, isChanged := changed[path]
		if earlier := loop.diagnostics[path]; err != nil || !filepath.IsLocal(rel) || !isChanged && reports[path].at.Equal(earlier.at) {
			continue
		} else if !isChanged { // A change elsewhere may have broken it.
			content, _ := safefile.Read(path)
			file.before, file.now = digestOf(content), digestOf(content)
		}
		for _, e := range file.newErrors(loop.diagnostics[path].Diagnostics, reports[path].Diagnostics) {
			found = append(found, e.in(rel))
		}
	}
	switch {
	case found != nil:
		return transcript.VerdictFailed, text.Ends(strings.Join(found, "\n"), maxGateOutput)
	case missing != nil:
		return transcript.VerdictUnknown, "No editor has checked the present text of " + text.Line(baseNames(missing), 2000) + "."
	}
	return transcript.VerdictPassed, ""
}

// awaitDiagnostics returns the reports once all files have a fresh one, or else with those that have none.
func (at site) awaitDiagnostics(ctx context.Context, files map[string]subject) (reports map[string]diagnosed, missing []string) {
	const settleFor = 400 * time.Millisecond // Servers report syntax first, and types soon after.
	patience := diagnosticsPatience
	if !at.manager.editors.Check(slices.Sorted(maps.Keys(files))) {
		patience = 0
	}
	for began := time.Now(); ; time.Sleep(settleFor / 8) {
		reports, missing = at.manager.diagnostics.all(), nil
		settled := true
		for _, path := range slices.Sorted(maps.Keys(files)) {
			if reports[path].Digest != files[path].now {
				missing = append(missing, path)
			}
			settled = settled && time.Since(reports[path].at) >= settleFor
		}
		if missing == nil && settled || time.Since(began) >= patience || ctx.Err() != nil {
			return reports, missing
		}
	}
}

// newErrors returns those that an earlier report lacks. If there was none of the
// earlier text, only an error on a changed line is surely new.
func (f subject) newErrors(earlier, now Diagnostics) (errors []Diagnostic) {
	if now.Digest != f.now {
		return nil
	}
	old := map[string]int{}
	for _, e := range earlier.Errors {
		old[e.Message]++
	}
	for _, e := range now.Errors {
		onChangedLine := slices.ContainsFunc(f.hunks, func(h *workspace.Hunk) bool { return h.Line <= e.Line && e.Line < h.Line+max(1, h.Inserted) })
		if old[e.Message]--; earlier.Digest == f.before && old[e.Message] < 0 || earlier.Digest != f.before && onChangedLine {
			errors = append(errors, e)
		}
	}
	return errors
}
