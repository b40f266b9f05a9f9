//go:build linux && agents && packages

package integration

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	h "github.com/threadls/threadls/internal/harness"
	"github.com/threadls/threadls/internal/harness/model"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/version"
	"github.com/threadls/threadls/transcript"
)

// These stories install what `make dist` has built. `make test-packages` runs them.

var repository, _ = filepath.Abs("../..")

func built(t testing.TB, pattern string) string {
	t.Helper()
	found, _ := filepath.Glob(filepath.Join(repository, "dist", pattern))
	return only(t, found)
}

// succeed runs a program, and returns its output.
func succeed(w *h.World, program string, args ...string) string {
	w.T.Helper()
	got := w.Run(w.Command(program, args...))
	if got.Code != 0 {
		w.T.Fatalf("%s %v: %+v", program, args, got)
	}
	return got.Stdout
}

func aboutToInstall(t *testing.T, agent string) *h.World {
	t.Parallel()
	w := h.NewWorld(t)
	w.Install(agent)
	return w
}

func firstTurn(w *h.World, threadls string) {
	w.T.Helper()
	contains(w.T, "the version", succeed(w, threadls, "--version"), version.Current)
	w.Model.Script(model.Reply{model.Run("echo basil > bed.txt")}, model.Reply{model.Say("Planted.")})
	contains(w.T, "the answer", succeed(w, threadls, "run", "--mode", "full", "Plant basil"), "Planted.")
	equal(w.T, "the file", w.Read("bed.txt"), "basil\n")
	contains(w.T, "the changes", succeed(w, threadls, "changes"), "bed.txt")
}

// upgradeInUse upgrades under a daemon, an editor and a connected agent, none of which has the package on its PATH.
func upgradeInUse(w *h.World, agent, threadls string, upgrade func()) {
	t := w.T
	w.Configure("hook_patience = \"60s\"\ndeny = [{prefix = \"touch ruled\"}]")
	w.Write("~/bin/threadls", "#!/bin/sh\nexit 127\n") // Or the harness would put its own there.
	succeed(w, threadls, "connect", agent, "--yes")
	ed, ui, turns := w.EditorWith(threadls), ownUI(w, agent), 0
	work := func(when string) {
		t.Helper()
		turns++
		file, answer := fmt.Sprint("fine", turns), fmt.Sprint("Done ", turns)
		w.Model.Script(model.Reply{model.Run("touch ruled")}, model.Reply{model.Run("touch " + file)}, model.Reply{model.Say(answer)})
		ui.Prompt(when)
		ui.Expect(answer)
		if turns == 1 {
			follow(ed, w)
		}
		ed.AwaitEnd(transcript.TurnDone)
		ui.AwaitRest()
		equal(t, when+": what has run", []bool{w.Exists("ruled"), w.Exists(file)}, []bool{false, true})
	}
	work("Before the upgrade")
	upgrade()
	work("Under the old daemon")
	w.Eventually("the new daemon has taken over", func() bool {
		succeed(w, threadls, "list")
		return strings.Contains(succeed(w, threadls, "daemon", "status"), h.NewerVersion)
	})
	work("Under the new daemon")
	ui.Quit()
}

// npmRegistry serves the packages of one folder at a time.
func npmRegistry(w *h.World) (publish func(folder string)) {
	var routes atomic.Pointer[http.ServeMux]
	server := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		r.URL.RawPath = "" // npm escapes a scope's slash.
		routes.Load().ServeHTTP(rw, r)
	}))
	w.T.Cleanup(server.Close)
	w.Env = w.Env.With("npm_config_registry", server.URL)
	return func(folder string) {
		mux := http.NewServeMux()
		mux.Handle("/files/", http.StripPrefix("/files", http.FileServer(http.Dir(folder))))
		files, _ := filepath.Glob(filepath.Join(folder, "*.tgz"))
		for _, file := range files {
			manifest := jsonx.Peek[map[string]any]([]byte(succeed(w, "tar", "-xOf", file, "package/package.json")))
			equal(w.T, "the scripts of "+file, manifest["scripts"], nil)
			manifest["dist"] = map[string]string{"tarball": server.URL + "/files/" + filepath.Base(file)}
			release := fmt.Sprint(manifest["version"])
			listing := jsonx.MustMarshal(map[string]any{"name": manifest["name"], "dist-tags": map[string]string{"latest": release}, "versions": map[string]any{release: manifest}})
			mux.HandleFunc(fmt.Sprint("/", manifest["name"]), func(rw http.ResponseWriter, _ *http.Request) { _, _ = rw.Write(listing) })
		}
		routes.Store(mux)
	}
}

// npmInstall returns the command that it has installed.
func npmInstall(w *h.World, args ...string) string {
	w.T.Helper()
	succeed(w, h.Need(w.T, "npm"), append([]string{"install", "--global", "--prefix", w.Path("~/npm"), "--no-audit", "--no-update-notifier"}, args...)...)
	return w.Path("~/npm/bin/threadls")
}

func TestInstallingFromAnNpmRegistryAndUpgrading(t *testing.T) {
	w := aboutToInstall(t, "claude")
	publish := npmRegistry(w)
	publish(built(t, "npm"))
	threadls := npmInstall(w, "threadls")
	firstTurn(w, threadls)
	upgradeInUse(w, "claude", threadls, func() {
		check(t, os.Symlink(h.Need(t, "npm"), w.Path("~/bin/npm")))
		licences, _ := filepath.Glob(w.Path("~/npm/lib/node_modules/threadls/node_modules/@threadls/*/THIRD-PARTY.txt"))
		succeed(w, h.Need(t, "node"), repository+"/tools/npm/pack.mjs", h.NewerVersion, w.Path("~/newer"), only(t, licences),
			"linux/"+runtime.GOARCH+"="+w.NewerBinary(), "windows/amd64=/bin/true")
		publish(w.Path("~/newer"))
		npmInstall(w, "--prefer-online", "threadls@latest")
		platforms, _ := filepath.Glob(w.Path("~/npm/lib/node_modules/threadls/node_modules/@threadls/*"))
		contains(t, "the one platform that is installed", only(t, platforms), "@threadls/linux-")
	})
}

func TestInstallingNpmPackagesFromFiles(t *testing.T) {
	w := aboutToInstall(t, "codex")
	launcher := built(t, "npm/threadls-[0-9]*.tgz")
	got := w.Run(w.Command(npmInstall(w, "--offline", launcher)))
	equal(t, "the exit status without the binary", got.Code, 1)
	contains(t, "the error", got.Stderr, "the package @threadls/linux-", "is missing")

	threadls := npmInstall(w, "--offline", launcher, built(t, "npm/threadls-linux-"+strings.Replace(runtime.GOARCH, "amd64", "x64", 1)+"-*.tgz"))
	firstTurn(w, threadls)

	t.Log("On Windows and under an older Node, the launcher stays as the binary's parent.")
	w.Write("~/older.cjs", "delete process.execve")
	w.Env = w.Env.With("NODE_OPTIONS", "--require "+w.Path("~/older.cjs"))
	check(t, os.Remove(w.Path("bed.txt")))
	firstTurn(w, threadls)
	equal(t, "the exit status of a mistake", w.Run(w.Command(threadls, "--oops")).Code, 2)
}

func TestInstallingTheDebAndUpgrading(t *testing.T) {
	w := aboutToInstall(t, "codex")
	deb, usr := built(t, "*_"+runtime.GOARCH+".deb"), w.Path("~/root/usr")
	contains(t, "the package", succeed(w, "dpkg-deb", "--field", deb), "Package: threadls", "Version: "+version.Current, "Depends: git")
	for line := range strings.Lines(succeed(w, "dpkg-deb", "--contents", deb)) {
		if !regexp.MustCompile(`^[-d]rw[-x]r-[-x]r-[-x] root/root `).MatchString(line) {
			t.Errorf("not root's to write and everyone's to read: %s", line)
		}
	}
	succeed(w, "dpkg-deb", "--extract", deb, w.Path("~/root"))
	threadls := usr + "/bin/threadls"
	firstTurn(w, threadls)

	contains(t, "the licences", w.Read(usr+"/share/doc/threadls/THIRD-PARTY.txt"), "github.com/spf13/cobra", "Apache License", "modernc.org/sqlite")
	pages, _ := filepath.Glob(usr + "/share/man/man1/*")
	equal(t, "the formatter's warnings", w.Run(w.Command("man", append([]string{"--warnings", "--local-file"}, pages...)...)).Stderr, "")
	contains(t, "the main page", succeed(w, "man", "-M", usr+"/share/man", "threadls"), "COMMANDS", "threadls-rewind(1)")
	contains(t, "a command's page", succeed(w, "man", "-M", usr+"/share/man", "threadls-run"), "SYNOPSIS", "threadls run", "OPTIONS", "--agent", "SEE ALSO")
	// The function that is defined here comes with the package bash-completion.
	const tab = `_get_comp_words_by_ref() { words=(threadls rewi) cword=1 cur=rewi prev=threadls; }
PATH=$0/bin:$PATH; . $0/share/bash-completion/completions/threadls; __start_threadls; echo "${COMPREPLY[@]}"`
	equal(t, "what bash completes", succeed(w, "bash", "-c", tab, usr), "rewind\n")
	contains(t, "zsh's completion", w.Read(usr+"/share/zsh/vendor-completions/_threadls"), "#compdef threadls")
	contains(t, "fish's completion", w.Read(usr+"/share/fish/vendor_completions.d/threadls.fish"), "complete -c threadls")

	upgradeInUse(w, "codex", threadls, func() { check(t, os.Rename(putAt(w, w.NewerBinary(), threadls+".dpkg-new"), threadls)) })
}

func TestInstallingTheFormulasArchiveAndUpgrading(t *testing.T) {
	w := aboutToInstall(t, "claude")
	formula, archive := w.Read(built(t, "threadls.rb")), built(t, "*-linux-"+runtime.GOARCH+".tar.gz")
	sum, _, _ := strings.Cut(succeed(w, "sha256sum", archive), " ")
	contains(t, "the formula", formula, "class Threadls < Formula", "/"+filepath.Base(archive), sum)
	succeed(w, "sh", "-c", `cd "$0" && sha256sum --check SHA256SUMS`, filepath.Dir(archive))
	succeed(w, "tar", "-xf", archive, "-C", w.Path("~/tmp"), "--strip-components=1")
	installed := regexp.MustCompile(`\.install (?:Dir\[)?"([^"]+)"`).FindAllStringSubmatch(formula, -1)
	equal(t, "whether the formula installs anything", len(installed) > 0, true)
	for _, line := range installed {
		files, _ := filepath.Glob(w.Path("~/tmp/" + line[1]))
		equal(t, "whether the archive has "+line[1], len(files) > 0, true)
	}
	threadls := brew(w, w.Path("~/tmp/threadls"), version.Current)
	firstTurn(w, threadls)
	upgradeInUse(w, "claude", threadls, func() { brew(w, w.NewerBinary(), h.NewerVersion) })
}

func TestInstallingTheVSIX(t *testing.T) {
	w := h.NewWorld(t)
	w.Install("codex")
	w.Model.Script(model.Reply{model.Run("echo basil > bed.txt")}, model.Reply{model.Say("Planted.")})
	code := w.VSCode(h.VSCodeOptions{Package: built(t, "*-linux-"+runtime.GOARCH+".vsix")})
	chat := code.Chat()
	code.Status().Click()
	send(code, chat, "Plant basil")
	chat.Role("region", "Approval").Expect()
	chat.Press("Allow")
	chat.Expect("Planted.", "Done")
	equal(t, "the file", w.Read("bed.txt"), "basil\n")
	program, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", w.DaemonPID()))
	contains(t, "the daemon's program", program, "/extensions/threadls.threadls-"+version.Current)
}

// It installs the last commit, with the modules that this machine has already.
func TestInstallingWithGoFromAGitURL(t *testing.T) {
	w := aboutToInstall(t, "codex")
	const module = "github.com/threadls/threadls"
	goProgram, err := exec.LookPath("go")
	check(t, err)
	out, err := exec.Command(goProgram, "env", "GOCACHE", "GOMODCACHE").Output()
	check(t, err)
	builds, modules, _ := strings.Cut(strings.TrimSpace(string(out)), "\n")
	w.Git("init", "--quiet", "--bare", "--initial-branch=main", w.Path("~/published"))
	w.Git("-C", w.Path("~/published"), "fetch", "--quiet", "--update-shallow", repository, "HEAD:main")
	w.Git("config", "--global", "url.file://"+w.Path("~/published")+".insteadOf", "https://"+module)
	succeed(w, "env", "GOCACHE="+builds, "GOPROXY=file://"+modules+"/cache/download", "GOPRIVATE="+module, "GOSUMDB=off", "CGO_ENABLED=0",
		goProgram, "install", "-trimpath", "-modcacherw", module+"/cmd/threadls@main")
	firstTurn(w, w.Path("~/go/bin/threadls"))
}
