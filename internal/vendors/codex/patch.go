package codex

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/threadls/threadls/internal/patch"
)

// ReadPatch returns the files that a patch in Codex's own syntax touches, each with its
// lines of the patch as its text, and the whole as a diff whose hunks have no line numbers.
func ReadPatch(source string) (changes []Change, diff string) {
	var bodies [][]byte
	for line := range strings.Lines(source) {
		directive, ok := strings.CutPrefix(strings.TrimSpace(line), "*** ") // Codex takes one that is indented.
		verb, path, _ := strings.Cut(directive, ":")
		last := len(changes) - 1
		switch {
		case ok && strings.HasSuffix(verb, " File") && verb != "End of File":
			changes, bodies = append(changes, Change{Path: strings.TrimSpace(path)}), append(bodies, nil)
			if verb != "Update File" {
				changes[last+1].Kind = strings.ToLower(strings.TrimSuffix(verb, " File"))
			}
		case last < 0:
		case ok && verb == "Move to":
			changes[last].MovePath = strings.TrimSpace(path)
		case !strings.HasPrefix(line, "*** "):
			bodies[last] = append(bodies[last], line...)
		}
	}
	var b strings.Builder
	for i, c := range changes {
		changes[i].Text = string(bodies[i])
		from, to, body := c.Path, cmp.Or(c.MovePath, c.Path), changes[i].Text
		switch c.Kind {
		case "add":
			from, body = patch.NoFile, "@@ -0,0 +1,"+strconv.Itoa(strings.Count(body, "\n"))+" @@\n"+body
		case "delete":
			to = patch.NoFile
		}
		b.WriteString(patch.FromHunks(from, to, body))
	}
	return changes, b.String()
}
