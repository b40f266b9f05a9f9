package environ

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestOnWindowsAShellIsFoundBesideGitAndNeverInWSL(t *testing.T) {
	for _, c := range []struct{ program, path, want string }{
		{"bash", "C:/Windows/System32/;C:/Me/Microsoft/WindowsApps;C:/Git/cmd/", "C:/Git/cmd/;C:/Git/bin"},
		{"SH.exe", "C:/Git/mingw64/bin;C:/cygwin/bin", "C:/Git/mingw64/bin;C:/cygwin/bin;C:/Git/bin"},
		{"sh", "C:/Other/cmd", "C:/Other/cmd"},
		{"curl", "C:/Windows/System32;C:/Git/cmd", "C:/Windows/System32;C:/Git/cmd"},
	} {
		folders := foldersOnWindows(c.program, strings.Split(c.path, ";"), func(folder string) bool { return strings.HasPrefix(folder, "C:/Git/") })
		if got := filepath.ToSlash(strings.Join(folders, ";")); got != c.want {
			t.Errorf("with the PATH %s, %s is looked for in %s, want %s", c.path, c.program, got, c.want)
		}
	}
}
