// Package layers has only a test, which holds the module's imports to one direction.
package layers

import (
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/threadls/threadls/"

// layers lists packages from the top down. One may import those on later lines, and those in its own
// folder's tree. A package that is not listed counts as the nearest listed folder above it.
var layers = [][]string{
	{"internal/harness"},
	{"cmd"},
	{"lspserver", "internal/acpserver", "internal/httpapi", "internal/mcpserver", "internal/web"},
	{"internal/export"},
	{"session/attempts", "session/archive"},
	{"session/review", "session/bridge"},
	{"session/library", "session/errand", "session/folder", "session/connect"},
	{"session/start"},
	{"session"},
	{"lspserver/internal"}, // From here on, nothing knows of a session's core.
	{"internal/chat", "internal/editor"},
	{"internal/client", "internal/loopback"},
	{"lspserver/command"},
	{"session/internal/attached", "session/internal/driver"},
	{"session/internal/runner", "session/internal/queue"},
	{"session/internal/approval", "session/internal/workspace", "session/internal/native", "session/internal/roster"},
	{"session/internal/hooks", "session/internal/timeline", "session/internal/rights", "session/internal/relief", "session/internal/meter"},
	{"session/internal/prompt", "session/internal/weave"},
	{"session/internal/journal", "session/internal/setup", "session/internal/editors", "session/internal/turn"},
	{"session/internal/fold", "session/internal/agents", "session/internal/catalog"},
	{"session/internal/agent", "session/internal/index", "session/internal/workflow", "session/internal/skill"},
	{"session/internal/policy", "session/internal/snapshot", "session/internal/store"},
	{"session/internal/project", "session/internal/shell"},
	{"session/internal/proc", "session/internal/chore", "session/internal/ident", "session/internal/resident", "session/internal/ledger"},
	{"session/wire", "rollout"},
	{"internal/config", "internal/vendors", "internal/socket"},
	{"internal/price"},
	{"transcript"},
	{"internal"},
}

// pure are the packages that may import nothing with which to reach outside the process, or to wait.
var pure = []string{"session/internal/turn", "session/internal/fold", "session/wire", "session/internal/ledger", "internal/price"}

func place(dir string) (folder string, layer int) {
	for folder = dir; folder != "."; folder = path.Dir(folder) {
		if layer = slices.IndexFunc(layers, func(names []string) bool { return slices.Contains(names, folder) }); layer >= 0 {
			return folder, layer
		}
	}
	return "", -1
}

func TestImportsRunOneWay(t *testing.T) {
	const root = "../.."
	seen := map[string]bool{}
	err := filepath.WalkDir(root, func(file string, e fs.DirEntry, err error) error {
		if err == nil && e.IsDir() && slices.Contains([]string{"node_modules", "testdata", ".tools", ".git"}, e.Name()) {
			return fs.SkipDir
		} else if err != nil || !strings.HasSuffix(file, ".go") || strings.HasSuffix(file, "_test.go") {
			return err
		}
		source, err := parser.ParseFile(token.NewFileSet(), file, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		rel, _ := filepath.Rel(root, filepath.Dir(file))
		dir := filepath.ToSlash(rel)
		from, layer := place(dir)
		if seen[from] = true; layer < 0 || from == "session" && dir != from {
			t.Errorf("%s is in no layer; add it to the list", dir)
		}
		for _, spec := range source.Imports {
			imported := strings.Trim(spec.Path.Value, `"`)
			if slices.Contains(pure, dir) && slices.Contains([]string{"os", "os/exec", "net", "sync", "io/fs"}, imported) {
				t.Errorf("%s must stay pure, and imports %s", file, imported)
			}
			if ours, ok := strings.CutPrefix(imported, module); ok {
				if to, lower := place(ours); to != from && lower <= layer {
					t.Errorf("%s imports %s, which is not below it", file, ours)
				}
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, folder := range slices.Concat(layers...) {
		if !seen[folder] {
			t.Errorf("%s is listed, but has no code", folder)
		}
	}
}
