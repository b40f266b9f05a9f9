//go:build unix

package integration

import (
	"os"
	"path/filepath"
	"testing"

	h "github.com/threadls/threadls/internal/harness"
	"github.com/threadls/threadls/internal/version"
	"github.com/threadls/threadls/transcript"
)

// putAt installs a binary at a path in the world, and returns that.
func putAt(w *h.World, binary, name string) string {
	path := w.Path(name)
	check(w.T, os.MkdirAll(filepath.Dir(path), 0o700))
	equal(w.T, "copying the binary", w.Run(w.Command("cp", binary, path)), h.Result{}) // A file that we had open for writing could be busy.
	return path
}

// brew lays a version out as Homebrew does, deletes the others, and returns the command.
func brew(w *h.World, binary, release string) string {
	check(w.T, os.RemoveAll(w.Path("~/brew")))
	keg := "../Cellar/threadls/" + release
	putAt(w, binary, "~/brew/Cellar/threadls/"+release+"/bin/threadls")
	for link, target := range map[string]string{"~/brew/opt/threadls": keg, "~/brew/bin/threadls": keg + "/bin/threadls"} {
		check(w.T, os.MkdirAll(filepath.Dir(w.Path(link)), 0o700))
		check(w.T, os.Symlink(target, w.Path(link)))
	}
	return w.Path("~/brew/bin/threadls")
}

func TestAnOpenEditorStartsTheDaemonThatIsInstalledNow(t *testing.T) {
	t.Parallel()
	for name, install := range map[string]func(w *h.World, binary, release string) string{
		"Homebrew": brew,
		"npm": func(w *h.World, binary, _ string) string {
			if w.Exists("~/package") {
				check(w.T, os.Rename(w.Path("~/package"), w.Path("~/.retired")))
				check(w.T, os.RemoveAll(w.Path("~/.retired")))
			}
			return putAt(w, binary, "~/package/threadls")
		},
		"a folder for each version": func(w *h.World, binary, release string) string {
			check(w.T, os.RemoveAll(w.Path("~/versions")))
			_ = os.Remove(w.Path("~/bin/threadls"))
			check(w.T, os.Symlink(putAt(w, binary, "~/versions/"+release), w.Path("~/bin/threadls")))
			return w.Path("~/bin/threadls")
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := recorded(t)
			newer := w.NewerBinary()
			ed := w.EditorWith(install(w, h.Binary(), version.Current))
			ed.Start("", "Hello")
			ed.AwaitEnd(transcript.TurnDone)

			install(w, newer, h.NewerVersion)
			w.StopDaemon()
			ed.AwaitDaemon()
			ed.Turn("Hello")
			contains(t, "the daemon", w.CLI("daemon", "status").Stdout, h.NewerVersion)
		})
	}
}

func TestAnOpenEditorGoesOnAfterADowngrade(t *testing.T) {
	w := recorded(t)
	ed := w.EditorWith(brew(w, w.NewerBinary(), h.NewerVersion))
	ed.Start("", "Hello")
	ed.AwaitEnd(transcript.TurnDone)

	brew(w, h.Binary(), version.Current)
	w.StopDaemon()
	ed.AwaitDaemon()
	ed.Turn("Hello")
	contains(t, "the daemon", w.CLI("daemon", "status").Stdout, "version "+version.Current)
}
