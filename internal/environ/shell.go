package environ

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// foldersOnWindows returns where to look for a program, given the folders of PATH. For a shell that differs:
// Git's installer puts only git on PATH, and the bash that Windows has there runs its command in WSL.
func foldersOnWindows(program string, path []string, hasGit func(folder string) bool) []string {
	if name := strings.TrimSuffix(strings.ToLower(program), ".exe"); name != "bash" && name != "sh" {
		return path
	}
	var own, besideGit []string
	for _, folder := range path {
		name, parent := strings.ToLower(filepath.Base(folder)), filepath.Dir(filepath.Clean(folder))
		if slices.Contains([]string{"system32", "sysnative", "windowsapps"}, name) {
			continue
		}
		own = append(own, folder)
		switch { // The shells in Git's bin put its other tools on their PATH.
		case name == "cmd" && hasGit(folder):
			besideGit = append(besideGit, filepath.Join(parent, "bin"))
		case slices.Contains([]string{"mingw64", "mingw32", "clangarm64"}, strings.ToLower(filepath.Base(parent))) && hasGit(folder):
			besideGit = append(besideGit, filepath.Join(filepath.Dir(parent), "bin"))
		}
	}
	return append(own, besideGit...)
}

func hasGit(folder string) bool {
	_, err := exec.LookPath(filepath.Join(folder, "git"))
	return err == nil
}
