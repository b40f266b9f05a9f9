//go:build unix

package builtin

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/transcript"
)

func TestRead(t *testing.T) {
	r := newRig(t)
	r.write("a", "one\r\ntwo\r\nthree")
	r.write("long", strings.Repeat("123456789\n", 10_000))
	r.write("binary", "\x00")
	r.must(syscall.Mkfifo(filepath.Join(r.dir, "pipe"), 0o600))
	equal(t, "a file", r.use("read", `{"path":"a"}`), "one\ntwo\nthree")
	equal(t, "a part", r.use("read", `{"path":"a","offset":2,"limit":1}`), "two\n[Lines 2 to 2 of 3. Go on with offset 3.]")
	contains(t, r.use("read", `{"path":"a","offset":4}`), "only 3 lines")
	contains(t, r.use("read", `{"path":"long"}`), "of 10000. Go on with offset")
	contains(t, r.use("read", `{"path":"binary"}`), "not a text file")
	contains(t, r.use("read", `{"path":"pipe"}`), "not a regular file")
	contains(t, r.use("list", `{"path":"pipe"}`), "not a folder")
	contains(t, r.use("read", `{"path":"none"}`), "does not exist")
}

func TestToolsSeeUnsavedBuffers(t *testing.T) {
	r := newRig(t)
	r.write("a", "saved\r\n")
	r.unsaved["a"] = "saved\ntyped\n"
	contains(t, r.use("read", `{"path":"a"}`), "editor buffer", "typed")
	equal(t, "the search", r.use("search", `{"pattern":"^typed$"}`), "a:2: typed\n")
	r.use("edit", `{"path":"a","old_text":"saved","new_text":"edited"}`)
	equal(t, "the file", r.read("a"), "edited\r\ntyped\r\n")
}

func TestFileToolsStayInTheWorkspace(t *testing.T) {
	r, outside := newRig(t), t.TempDir()
	secret := filepath.Join(outside, "secret")
	r.must(os.WriteFile(secret, []byte("treasure"), 0o600))
	r.unsaved["secret"] = "treasure"
	up := "../" + filepath.Base(outside)
	for link, target := range map[string]string{"folder": up, "absolute": outside, "file": up + "/secret", "dangling": up + "/new", "back": "folder/../new"} {
		r.must(os.Symlink(target, filepath.Join(r.dir, link)))
	}
	for _, path := range []string{secret, up + "/secret", "folder", "folder/secret", "folder/new/new", "absolute/secret", "file", "dangling", "back", "~/new"} {
		for tool, rest := range map[string]string{"read": "", "list": "", "search": `,"pattern":"t"`, "write": `,"content":"x"`, "edit": `,"old_text":"ure","new_text":"x"`} {
			if told := r.use(tool, fmt.Sprintf(`{"path":%q%s}`, path, rest)); !strings.Contains(told, "outside the workspace") && !strings.Contains(told, "escapes") {
				t.Errorf("%s %s: %s", tool, path, told)
			}
		}
	}
	equal(t, "a search of the workspace", r.use("search", `{"pattern":"treasure"}`), "[Nothing matches.]")
	left, _ := filepath.Glob(outside + "/*")
	equal(t, "the files outside", left, []string{secret})
	equal(t, "the secret", r.read(up+"/secret"), "treasure")
}

func TestADeniedFileIsNotShown(t *testing.T) {
	r := newRig(t)
	r.denied = ".env"
	r.write(".env", "word secret")
	r.write("sub/a.go", "word")
	equal(t, "the search", r.use("search", `{"pattern":"word"}`), "sub/a.go:1: word\n")
	equal(t, "the list", r.use("list", `{}`), "sub/\n")
	equal(t, "the diagnostics", r.use("diagnostics", ``), "a.go:3: undefined: x")
	equal(t, "a guess at its content", r.use("edit", `{"path":".env","old_text":"guess","new_text":""}`), "[The call was denied.]\ndenied by a rule")
}

func TestEditsKeepEndingsAndModes(t *testing.T) {
	r := newRig(t)
	r.write("real/a", "")
	r.must(os.Symlink("real", filepath.Join(r.dir, "link")))
	r.must(os.Chmod(filepath.Join(r.dir, "real/a"), 0o751))
	for _, c := range []struct{ tool, arguments, before, after, told string }{
		{"edit", `"old_text":"a\nb","new_text":"x\ny"`, "\ufeffa\r\nb\r\nc\r\n", "\ufeffx\r\ny\r\nc\r\n", "Changed"},
		{"edit", `"old_text":"b\nc","new_text":"x"`, "a\r\nb\r\nc\nd\n", "a\r\nx\nd\n", "Changed"},
		{"write", `"content":"x\ny\n"`, "a\r\n", "x\r\ny\r\n", "Changed"},
		{"edit", `"old_text":"aa","new_text":"x"`, "aaa", "aaa", "more than once"},
		{"edit", `"old_text":"a ","new_text":"x"`, "a\t", "a\t", "is not in"},
	} {
		r.write("real/a", c.before)
		contains(t, r.use(c.tool, `{"path":"link/a",`+c.arguments+`}`), c.told)
		equal(t, "the file after "+c.arguments, r.read("real/a"), c.after)
	}
	info, err := os.Stat(filepath.Join(r.dir, "real/a"))
	r.must(err)
	equal(t, "its mode", info.Mode(), 0o751)
	equal(t, "a new file", r.use("write", `{"path":"new/b","content":"made"}`)+r.read("new/b"), "Created new/bmade")
}

func TestLinksInsideTheWorkspaceAreFollowedAndKept(t *testing.T) {
	r := newRig(t)
	r.write("real/a", "one\n")
	links := map[string]string{"folder": r.dir + "/real", "file": r.dir + "/folder/a", "relative": "real/a", "dangling": r.dir + "/real/new/b", "loop": "none/../loop"}
	for link, target := range links {
		r.must(os.Symlink(target, filepath.Join(r.dir, link)))
	}
	equal(t, "the file", r.use("read", `{"path":"file"}`), "one\n")
	equal(t, "the list", r.use("list", `{"path":"folder"}`), "a\n")
	equal(t, "the search", r.use("search", `{"pattern":"one","path":"folder"}`), "folder/a:1: one\n")
	r.use("edit", `{"path":"file","old_text":"one","new_text":"two"}`)
	r.use("edit", `{"path":"relative","old_text":"two","new_text":"three"}`)
	r.use("write", `{"path":"dangling","content":"made"}`)
	equal(t, "the targets", r.read("real/a")+r.read("real/new/b"), "three\nmade")
	contains(t, r.use("write", `{"path":"loop","content":""}`), "too many links")
	for link, want := range links {
		target, _ := os.Readlink(filepath.Join(r.dir, link))
		equal(t, "the link "+link, target, want)
	}
}

func TestALinkThatMovesWhileTheUserIsAskedIsNotWrittenThrough(t *testing.T) {
	r := newRig(t)
	link := filepath.Join(r.dir, "link")
	r.must(os.Symlink("shown", link))
	r.asked = func(agent.Request) {
		r.must(os.Remove(link))
		r.must(os.Symlink("other", link))
	}
	contains(t, r.use("write", `{"path":"link","content":"new"}`), "changed while this call waited")
	names, _ := filepath.Glob(r.dir + "/*")
	equal(t, "the folder", names, []string{link})
}

func TestAFileIsReplacedWhole(t *testing.T) {
	r := newRig(t)
	r.write("a", "old")
	cached := filepath.Join(t.TempDir(), "cached")
	r.must(os.Link(filepath.Join(r.dir, "a"), cached))
	r.use("write", `{"path":"a","content":"new"}`)
	content, err := os.ReadFile(cached)
	r.must(err)
	equal(t, "the file, and its hard link outside", r.read("a")+" "+string(content), "new old")
	equal(t, "the folder", r.use("list", `{}`), "a\n")
}

func TestAFileKeepsItsOwner(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("only root can give a file away")
	}
	r := newRig(t)
	r.write("a", "old")
	r.must(os.Chown(filepath.Join(r.dir, "a"), 1234, 5678))
	equal(t, "the result", r.use("write", `{"path":"a","content":"new"}`), "Changed a")
	var stat syscall.Stat_t
	r.must(syscall.Stat(filepath.Join(r.dir, "a"), &stat))
	equal(t, "its owner and group", []uint32{stat.Uid, stat.Gid}, []uint32{1234, 5678})
}

func TestAWriteProtectedFileIsLeftAlone(t *testing.T) {
	if os.Getuid() == 0 {
		t.Skip("no file is protected from root")
	}
	r := newRig(t)
	r.write("a", "old")
	r.must(os.Chmod(filepath.Join(r.dir, "a"), 0o444))
	contains(t, r.use("write", `{"path":"a","content":"new"}`), "permission denied")
	equal(t, "the file", r.read("a"), "old")
}

func TestOnlyWhatWasShownIsWritten(t *testing.T) {
	r := newRig(t)
	r.write("a", "old\n")
	r.asked = func(request agent.Request) {
		contains(t, request.Diff, "-old", "+new")
		r.write("a", "the user's\n")
	}
	contains(t, r.use("write", `{"path":"a","content":"new\n"}`), "changed while this call waited")
	equal(t, "the file", r.read("a"), "the user's\n")
}

func TestRun(t *testing.T) {
	r := newRig(t)
	equal(t, "a failure", r.use("run", `{"command":"echo out; echo err >&2; exit 3"}`), "[The call failed with exit code 3.]\nout\nerr\n")
	contains(t, strings.Join(r.live, ""), "out\nerr\n")
	equal(t, "the key", r.use("run", `{"command":"echo [$KEY$ALIAS]"}`), "[]\n")
	contains(t, r.use("run", `{"command":"sleep 600","timeout_seconds":0.05}`), "failed", "time limit of 50ms")
	long := r.use("run", `{"command":"seq 100000"}`)
	contains(t, long, "1\n2\n", "\n100000\n")
	equal(t, "whether a long output is cut", len(long) <= 32<<10, true)
	equal(t, "its kind", all[transcript.ToolStarted](r)[0].Kind, transcript.KindExecute)
}

func TestLiveOutputSplitsNoCharacter(t *testing.T) {
	r := newRig(t)
	live := liveOutput{host: r}
	for _, b := range []byte("a🌱é\xffz") {
		_, _ = live.Write([]byte{b})
	}
	equal(t, "the output", strings.Join(r.live, ""), "a🌱é?z")
}
