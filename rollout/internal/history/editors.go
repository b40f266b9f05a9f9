package history

import (
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/threadls/threadls/internal/environ"
)

// EditorFolder returns the folder in which VS Code, or a fork of that name, keeps a user's data, or "".
func EditorFolder(env environ.Env, name string) string {
	var dir string
	switch runtime.GOOS {
	case "darwin":
		dir = Folder(env, "", "Library/Application Support")
	case "windows":
		dir = Folder(env, "APPDATA", "AppData/Roaming")
	default:
		dir = Folder(env, "XDG_CONFIG_HOME", ".config")
	}
	if dir == "" {
		return ""
	}
	return filepath.Join(dir, name, "User")
}

// EditorRoots returns the root at a path in the user's data of each such editor that has been used here, also from afar.
func EditorRoots(env environ.Env, below ...string) (roots []Root) {
	var dirs []string
	for _, name := range []string{"Code", "Code - Insiders", "VSCodium", "Cursor", "Windsurf"} {
		dirs = append(dirs, EditorFolder(env, name))
	}
	for _, server := range []string{".vscode-server/data", ".cursor-server/data", ".local/share/code-server"} {
		dirs = append(dirs, Folder(env, "", server+"/User"))
	}
	for _, dir := range dirs {
		if _, err := os.Stat(dir); err == nil {
			roots = append(roots, RootsAt(dir, below...)...)
		}
	}
	return roots
}

// LocalPath returns the path in a file: URI, or "" for any other, such as that of a folder on another machine.
func LocalPath(uri string) string {
	parsed, err := url.Parse(uri)
	if err != nil || parsed.Scheme != "file" {
		return ""
	}
	if drive := strings.TrimPrefix(parsed.Path, "/"); filepath.VolumeName(drive) != "" {
		return filepath.FromSlash(drive)
	}
	return filepath.FromSlash(parsed.Path)
}
