// Package version names this build of threadls.
package version

import "golang.org/x/mod/semver"

// Name is what threadls calls itself towards editors and agents.
const Name = "threadls"

// Current is the semantic version of this build. The linker may set it.
var Current = "0.2.0"

// OlderThan reports whether this build is an earlier release than other.
func OlderThan(other string) bool {
	return semver.Compare("v"+Current, "v"+other) < 0
}
