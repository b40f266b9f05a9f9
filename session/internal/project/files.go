package project

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Names are the files and folders in which a project can keep settings,
// relative to each of its [Project.Folders].
type Names struct {
	Settings     []string // They can run programs or loosen permissions, so trust lapses when they change.
	Instructions []string // They are only text for the model.
}

// A File is one version of a project's settings file.
type File struct {
	Path string `json:"path"`           // Relative to the worktree.
	Hash string `json:"hash,omitempty"` // Empty for instructions.
}

// Files returns those of the named files that the project has, sorted.
func (p Project) Files(names Names) (files []File) {
	add := func(path, hash string) {
		if rel, err := filepath.Rel(p.Root, path); err == nil {
			files = append(files, File{filepath.ToSlash(rel), hash})
		}
	}
	for _, dir := range p.Folders() {
		for _, name := range names.Settings {
			hashTree(filepath.Join(dir, name), map[string]bool{}, add)
		}
		for _, name := range names.Instructions {
			if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
				add(filepath.Join(dir, name), "")
			}
		}
	}
	slices.SortFunc(files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	return slices.Compact(files)
}

// hashTree follows links, as the agents do.
func hashTree(path string, visited map[string]bool, add func(path, hash string)) {
	const maxFiles = 5000 // A link could lead to the whole disk.
	info, err := os.Stat(path)
	if err != nil || len(visited) >= maxFiles || visited[realPath(path)] && info.IsDir() {
		return
	}
	visited[realPath(path)] = true
	if info.Mode().IsRegular() {
		add(path, hashFile(path))
	} else if info.IsDir() && info.Name() != "__pycache__" && info.Name() != "node_modules" {
		entries, _ := os.ReadDir(path)
		for _, entry := range entries {
			hashTree(filepath.Join(path, entry.Name()), visited, add)
		}
	}
}

func hashFile(path string) string {
	f, err := os.Open(path)
	if err != nil {
		return "unreadable"
	}
	defer f.Close()
	sum := sha256.New()
	_, _ = io.Copy(sum, io.LimitReader(f, 64<<20))
	return hex.EncodeToString(sum.Sum(nil))
}
