// Package patch writes unified diffs.
package patch

import (
	"os"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

// NoFile stands for the missing side of a file that is created or deleted.
const NoFile = "/dev/null"

// OldSide returns the path and text with which the diff of an edit to a file
// begins. The text is empty if the file is missing, unreadable or too large to show.
func OldSide(path string) (oldPath, before string) {
	const largest = 4 << 20
	info, err := os.Stat(path)
	if err != nil {
		return NoFile, ""
	}
	if !info.Mode().IsRegular() || info.Size() > largest {
		return path, ""
	}
	content, _ := os.ReadFile(path)
	return path, string(content)
}

// Between returns the diff of two texts, or "" if they are equal.
func Between(oldPath, newPath, before, after string) string {
	return udiff.Unified(oldPath, newPath, before, after)
}

// FromHunks puts a header on hunks that lack one.
func FromHunks(oldPath, newPath, hunks string) string {
	return "--- " + oldPath + "\n+++ " + newPath + "\n" + strings.TrimSuffix(hunks, "\n") + "\n"
}
