package skill

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/threadls/threadls/internal/config"
	"github.com/threadls/threadls/internal/fuzzseed"
)

func FuzzASkillIsWholeOrRefusedAtALine(f *testing.F) {
	fuzzseed.Add(f, 300,
		"---\nname: weed\ndescription: \"Pull: weeds\"\n---\nPull $ARGUMENTS.\n---\nThen rest.\n",
		"---\r\ndescription: >\r\n  Pull\r\n  weeds\r\ntools: &a [1, {b: 2}]\r\nmore: *a\r\n--- \r\nPull them.",
	)
	path := filepath.Join("weed", FileName)
	f.Fuzz(func(t *testing.T, text string) {
		s, err := parse(config.File{Path: path, Text: []byte(text)})
		if err != nil {
			var line int
			if _, bad := fmt.Sscanf(err.Error(), path+":%d: ", &line); bad != nil || line < 1 {
				t.Errorf("%q is refused with %q", text, err)
			}
			return
		}
		if prompt := s.Prompt("the nettles"); s.Description == "" || !strings.Contains(prompt, "the nettles") || !utf8.ValidString(prompt+s.Description) {
			t.Errorf("%q has the description %q and the prompt %q", text, s.Description, prompt)
		}
	})
}
