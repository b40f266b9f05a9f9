package acp

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/threadls/threadls/internal/jsonx"
)

// An addition is a value for an agent's settings. Its path ends in "-" to extend a list.
type addition struct {
	path  []string
	value any
}

// extend adds to settings in JSON with comments. It keeps their order, on which permissions depend.
func extend(settings string, additions ...addition) (string, error) {
	doc, err := hujson.Parse([]byte(cmp.Or(strings.TrimSpace(settings), "{}")))
	if err != nil {
		return "", err
	}
	for _, a := range additions {
		// Start from the deepest part of the path that exists.
		path, value := a.path, a.value
		for ; len(path) > 1 && doc.Find("/"+strings.Join(path[:len(path)-1], "/")) == nil; path = path[:len(path)-1] {
			if key := path[len(path)-1]; key == "-" {
				value = []any{value}
			} else {
				value = object{key: value}
			}
		}
		if err := doc.Patch(fmt.Appendf(nil, `[{"op": "add", "path": %q, "value": %s}]`, "/"+strings.Join(path, "/"), jsonx.MustMarshal(value))); err != nil {
			return "", err
		}
	}
	return doc.String(), nil
}
