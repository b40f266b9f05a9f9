package copilot

import (
	"regexp"
	"strings"

	"github.com/threadls/threadls/internal/patch"
)

// sides finds the header of a file's diff. The program writes git's "a/" and "b/" in place of the root of an absolute path.
var sides = regexp.MustCompile(`\n--- (?:a/)?(.*)\n\+\+\+ (?:b/)?(.*)\n`)

// unified returns the diffs in an edit's details with the files' real paths, which a view shortens, or "" if there are none.
func unified(details string) string {
	var diff strings.Builder
	for file := range strings.SplitSeq("\n"+details, "\ndiff --git ") {
		if at := sides.FindStringSubmatchIndex(file); at != nil {
			diff.WriteString(patch.FromHunks(rooted(file[at[2]:at[3]]), rooted(file[at[4]:at[5]]), strings.TrimRight(file[at[1]:], "\n")))
		}
	}
	return diff.String()
}

func rooted(path string) string {
	if hasDrive := len(path) > 1 && path[1] == ':'; hasDrive || strings.HasPrefix(path, "/") {
		return path
	}
	return "/" + path
}
