package claude

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestSessionFile(t *testing.T) {
	for cwd, want := range map[string]string{
		"/home/user/my_plot-v1.2/сад":  "-home-user-my-plot-v1-2----",
		"/a/🌱":                         "-a---",
		"/" + strings.Repeat("a", 250): "-" + strings.Repeat("a", 199) + "-feo44x",
	} {
		if got := filepath.Base(filepath.Dir(SessionFile("config", cwd, "id"))); got != want {
			t.Errorf("the folder of %s is %s, want %s", cwd, got, want)
		}
	}
}
