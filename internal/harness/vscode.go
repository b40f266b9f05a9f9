//go:build unix

package harness

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/text"
)

// A VSCode is a window of code-server in Chromium, with the packaged extension and the server inside that.
type VSCode struct {
	window
	world *World
}

// VSCodeOptions say what the window opens.
type VSCodeOptions struct {
	Open     string         // A folder or a .code-workspace file. By default the world's workspace.
	Settings map[string]any // The user's.
	Package  string         // A VSIX, in place of one that is packed now. The first window of a run decides for all.
	Distrust bool           // Leave Workspace Trust on. The window is then returned before the extension runs.
}

func extensionSource() string { return filepath.Join(moduleRoot(), "editors", "vscode") }

// codeServer runs it with its own Node, since under a later one an installation hangs.
func (w *World) codeServer(args ...string) *exec.Cmd {
	prefix := filepath.Join(moduleRoot(), ".tools", "code-server")
	cmd := exec.Command(filepath.Join(prefix, "bin", "node"), slices.Concat([]string{
		filepath.Join(prefix, "share", "code-server", "out", "node", "entry.js"),
		"--user-data-dir", w.Path("~/code"), "--extensions-dir", filepath.Join(scratch, "extensions"),
	}, args)...)
	cmd.Dir, cmd.Env = w.Home, w.Env.With("EXTENSIONS_GALLERY", "{}")
	return cmd
}

var installation struct {
	sync.Once
	err error
}

// installExtension installs a VSIX for all tests. If none is given, it packs one as `make vsix` does.
func (w *World) installExtension(given string) {
	node, vsix := Need(w.T, "node"), cmp.Or(given, filepath.Join(scratch, "threadls.vsix"))
	installation.Do(func() {
		pack := exec.Command(node, "scripts/package.ts", vsix)
		pack.Dir = extensionSource()
		steps := []*exec.Cmd{pack, w.codeServer("--install-extension", vsix)}
		if given != "" {
			steps = steps[1:]
		}
		for _, cmd := range steps {
			if out, err := cmd.CombinedOutput(); err != nil {
				installation.err = fmt.Errorf("%s: %w\n%s", cmd, err, out)
				return
			}
		}
	})
	w.must(installation.err)
}

// VSCode opens a window. It fails the test if the chat view throws an error.
func (w *World) VSCode(options VSCodeOptions) *VSCode {
	w.T.Helper()
	w.skipOffers()
	if !isolated {
		Unavailable(w.T, "code-server runs with no password, so only in a namespace")
	}
	for _, path := range []string{w.codeServer().Path, filepath.Join(extensionSource(), "node_modules")} {
		if !w.Exists(path) {
			Unavailable(w.T, path+" is missing; `make tools` installs it")
		}
	}
	w.installExtension(options.Package)
	settings := map[string]any{
		"workbench.startupEditor": "none", "workbench.tips.enabled": false, "workbench.secondarySideBar.defaultVisibility": "hidden",
		"workbench.colorTheme": "Dark Modern", "workbench.reduceMotion": "on", "editor.minimap.enabled": false, "editor.cursorBlinking": "solid",
		"chat.disableAIFeatures": true, "git.enabled": false, "files.autoSave": "off", "terminal.integrated.gpuAcceleration": "off",
		"telemetry.telemetryLevel": "off", "extensions.autoCheckUpdates": false, "extensions.ignoreRecommendations": true,
		// A tooltip would open where the pointer was left, and cover what is to be clicked next.
		"workbench.hover.delay": time.Hour.Milliseconds(), "editor.hover.enabled": "off",
	}
	maps.Copy(settings, options.Settings)
	w.Write("~/code/User/settings.json", string(jsonx.MustMarshal(settings)))

	var address string
	for attempt := 1; address == ""; attempt++ {
		if attempt > 3 {
			w.T.Fatal("code-server keeps timing out as it starts")
		}
		address = w.startCodeServer(options.Distrust)
	}
	target, kind := cmp.Or(options.Open, w.Workspace), "folder"
	if strings.HasSuffix(target, ".code-workspace") {
		kind = "workspace"
	}
	c := &VSCode{window{Element{browser: w.startBrowser("")}}, w}
	c.do("visit", nil, fmt.Sprintf("%s?%s=%s", address, kind, target))
	if options.Distrust {
		c.awaitLoad(c.Find(".statusbar-item"))
	} else {
		c.awaitLoad(c.Status())
	}
	return c
}

// awaitLoad is more patient than other waits: on a busy machine the workbench takes most of a minute.
func (c *VSCode) awaitLoad(sign Element) {
	c.world.T.Helper()
	c.browser.patience = 3 * Patience
	sign.Expect()
	c.browser.patience = Patience
}

// startCodeServer returns "" if it gives up on its own second process, which has only 10 seconds to load.
func (w *World) startCodeServer(trust bool) (address string) {
	cmd := w.codeServer("--auth", "none", "--bind-addr", "127.0.0.1:0", "--disable-telemetry", "--disable-update-check", "--disable-getting-started-override")
	if !trust {
		cmd.Args = append(cmd.Args, "--disable-workspace-trust")
	}
	log, err := os.Create(w.Path("~/code-server.log"))
	w.must(err)
	defer log.Close()
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, &syscall.SysProcAttr{Setpgid: true}
	w.must(cmd.Start())
	w.T.Cleanup(func() {
		if w.T.Failed() {
			w.T.Logf("code-server's log ends with:\n%s", text.Tail(w.Read(log.Name()), 1500))
		}
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
		w.Eventually("code-server has ended", func() bool { return !w.Running("code-server") && !w.Running("threadls serve") })
	})
	listening := regexp.MustCompile(`listening on (http://\S+)\n|error timed out`)
	w.Eventually("code-server listens", func() bool { return listening.MatchString(w.Read(log.Name())) })
	return listening.FindStringSubmatch(w.Read(log.Name()))[1]
}

// Chat is the chat in the side bar.
func (c *VSCode) Chat() Element { return c.webview(`[src*="purpose=webviewView"]`) }

// ChatTab is the chat in the one editor tab that is in sight.
func (c *VSCode) ChatTab() Element { return c.webview(`:not([src*="purpose=webviewView"]):visible`) }

func (c *VSCode) webview(which string) Element {
	return c.Find("iframe.webview"+which, "frame", "#active-frame", "frame", "body")
}

// Sessions are the rows of the Sessions view.
func (c *VSCode) Sessions() Element {
	return c.Find(`.pane:has(> .pane-header[aria-label^="Sessions"]) .monaco-list-row`)
}

// TopSession is the first of them.
func (c *VSCode) TopSession() Element { return c.Sessions().Find(`:scope[data-index="0"]`) }

// Status is the extension's item in the status bar.
func (c *VSCode) Status() Element { return c.Find(`.statusbar-item[id$="threadls.status"]`) }

// Notification is any that has popped up.
func (c *VSCode) Notification() Element { return c.Find(".notification-toast") }

// Dialog is the modal one.
func (c *VSCode) Dialog() Element { return c.Find(".monaco-dialog-box") }

// Editor is the text of any open editor.
func (c *VSCode) Editor() Element { return c.Find(".editor-instance .view-lines") }

// Choices are the rows of the quick pick.
func (c *VSCode) Choices() Element { return c.Find(".quick-input-list .monaco-list-row") }

func (c *VSCode) quickOpen(text, choice string) {
	c.world.T.Helper()
	c.do("settle", nil)
	c.do("leaveTree", nil)
	c.Keys("F1")
	c.Find(`.quick-input-box input:focus`).Expect()
	c.Keys("Control+a")
	c.Type(text)
	c.Choices().Find(fmt.Sprintf(".label-name:has-text(%q)", choice)).Click()
}

// Run runs a command from the palette.
func (c *VSCode) Run(title string) {
	c.world.T.Helper()
	c.quickOpen(">"+title, title)
}

// OpenFile opens a file of the workspace in an editor.
func (c *VSCode) OpenFile(name string) {
	c.world.T.Helper()
	c.quickOpen(name, filepath.Base(name))
	c.Find(fmt.Sprintf(`.monaco-editor.focused[data-uri$=%q]`, name)).Expect()
}

// FocusWebviewsLate does to every webview what VS Code does to one that had the focus a moment ago,
// when its order to pass that on to the inner frame arrives after the focus has left.
func (c *VSCode) FocusWebviewsLate() {
	c.world.T.Helper()
	c.do("settle", nil)
	c.Evaluate(`document.querySelectorAll('iframe.webview').forEach((outer) =>
		outer.contentDocument.getElementById('active-frame').contentWindow.focus())`, nil)
}

// Picker is the box of the quick pick that asks a question.
func (c *VSCode) Picker(question string) Element {
	return c.Find(fmt.Sprintf(`.quick-input-box input[placeholder*=%q]`, question))
}

// Pick chooses a row of the quick pick that asks a question.
func (c *VSCode) Pick(question string, words ...string) {
	c.world.T.Helper()
	picker := c.Picker(question)
	picker.Expect()
	c.Choices().Click(words...)
	picker.ExpectGone()
	c.do("settle", nil)
}

// Enter answers the input box that asks a question.
func (c *VSCode) Enter(question, text string) {
	c.world.T.Helper()
	c.Find(".quick-input-widget").Expect(question)
	c.Keys("Control+a")
	c.Type(text)
	c.Keys("Enter")
	c.Find(".quick-input-widget").ExpectGone(question)
	c.do("settle", nil)
}

// Reload reloads the window, which ends the extension and its server.
func (c *VSCode) Reload() {
	c.world.T.Helper()
	c.Evaluate(`document.body.classList.add('before-reload')`, nil)
	c.Run("Developer: Reload Window")
	c.Find(".before-reload").ExpectGone()
	c.awaitLoad(c.Status())
}

// Photograph saves a picture of the window, if THREADLS_TEST_SCREENS names a folder.
func (c *VSCode) Photograph(name string) { c.browser.photograph("vscode-" + name) }
