package config

import (
	"regexp"
	"slices"
	"strings"
)

// Archive says where the archive is, and what goes there. Only the user's configuration counts.
type Archive struct {
	URLEnv   string   `toml:"url_env"`  // The variable that holds its URL.
	Projects []string `toml:"projects"` // Remotes, or folders that stand for theirs.
	Private  []string `toml:"private"`  // Likewise, but only for the user to read.
	AutoPush bool     `toml:"auto_push"`
	Redact   *bool    `toml:"redact"`
	Machine  string   `toml:"machine"`
}

// Redacts reports whether secrets are left out of what is pushed.
func (a Archive) Redacts() bool { return a.Redact == nil || *a.Redact }

func (a Archive) check(f File, isProject bool) error {
	switch {
	case !f.has("archive"):
		return nil
	case isProject:
		return f.Errorf("archive", "[archive] counts only in your own configuration, not in a project's")
	case !regexp.MustCompile(`^[A-Za-z_]\w*$`).MatchString(a.URLEnv): // It may be the URL itself, so it is not quoted.
		return f.Errorf("archive.url_env", `archive.url_env must name the variable that holds the URL, as in url_env = "THREADLS_ARCHIVE_URL"`)
	case slices.ContainsFunc(slices.Concat(a.Projects, a.Private), func(p string) bool { return strings.Contains(p, "*") || strings.TrimSpace(p) == "" }):
		return f.Errorf("archive", `archive.projects and archive.private take no wildcard and no empty name; name each project, as in "github.com/acme/shop" or "~/work/shop"`)
	}
	return nil
}
