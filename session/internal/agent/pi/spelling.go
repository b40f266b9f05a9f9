package pi

import (
	"os"
	"regexp"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// respelled returns the file that Pi reads in place of one that is missing, or "".
// It tries the ways in which macOS names screenshots, and rules must see what it finds.
func respelled(path string) string {
	curly, decomposed := strings.NewReplacer("'", "\u2019").Replace, norm.NFD.String(path)
	narrow := regexp.MustCompile(`(?i) ([AP]M\.)`).ReplaceAllString(path, "\u202f$1")
	for _, spelling := range []string{path, narrow, decomposed, curly(path), curly(decomposed)} {
		if _, err := os.Stat(spelling); err == nil && spelling == path {
			break
		} else if err == nil {
			return spelling
		}
	}
	return ""
}
