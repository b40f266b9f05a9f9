// Package patch writes unified diffs.
package patch

import (
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

// NoFile stands for the missing side of a file that is created or deleted.
const NoFile = "/dev/null"

// Between returns the diff of two texts, or "" if they are equal.
func Between(oldPath, newPath, before, after string) string {
	return udiff.Unified(oldPath, newPath, before, after)
}

// FromHunks puts a header on hunks that lack one.
func FromHunks(oldPath, newPath, hunks string) string {
	return "--- " + oldPath + "\n+++ " + newPath + "\n" + strings.TrimSuffix(hunks, "\n") + "\n"
}
