package proc

import (
	"strings"
	"sync"
)

// launches holds, by tag, the id of the first process of each launch that is running, or nil while that starts.
var launches sync.Map

// OwnerOf returns the [Spec.Owner] of the running launch whose first process is
// root or, failing that, which has the tag. It returns "" if there is none.
func OwnerOf(root int, tag string) string {
	for known, pid := range launches.Range {
		if pid == root {
			tag = known.(string)
		}
	}
	if _, running := launches.Load(tag); !running {
		return ""
	}
	return tag[:strings.LastIndexByte(tag, '/')]
}
