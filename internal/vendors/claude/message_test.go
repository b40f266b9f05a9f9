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

func TestAnAccentThatFinderWroteApartIsJoinedOnlyOnMacOS(t *testing.T) {
	for system, want := range map[string]string{"darwin": "-caf-", "linux": "-cafe-", "windows": "-cafe-"} {
		if got := projectFolder(system, "/cafe\u0301"); got != want {
			t.Errorf("on %s the folder is %s, want %s", system, got, want)
		}
	}
}

func TestWithoutPasteMarkup(t *testing.T) {
	for prompt, want := range map[string]string{
		"\n\n<pasted_content id=\"02a9\">\none\ntwo\n</pasted_content id=\"02a9\">\n":             "one\ntwo",
		"Read\n\n<pasted_content id=\"02a9\">\none\n</pasted_content id=\"02a9\">\n\nand mend it": "Read\n\none\n\nand mend it",
		"What is <pasted_content>?\n": "What is <pasted_content>?\n",
	} {
		if got := WithoutPasteMarkup(prompt); got != want {
			t.Errorf("WithoutPasteMarkup(%q) = %q, want %q", prompt, got, want)
		}
	}
}
