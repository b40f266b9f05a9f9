//go:build unix

package policy

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/threadls/threadls/transcript"
)

// secretive has a hidden file, an ignored one and a plain one that are denied.
func secretive(t testing.TB, mode transcript.Mode) Policy {
	p := newProject(t, mode, ".env", "SECRET\n", ".gitignore", "build/\n", "build/site.pem", "SECRET\n", "src/a.go", "package a\n", "keys/one.pem", "SECRET\n", "links/env", "-> ../.env")
	p.Rules = []rule{{Effect: deny, Path: ".env"}, {Effect: deny, Tool: "read", Path: "*.pem"}}
	return p
}

func search(name, path, input string) transcript.ToolStarted {
	call := touch(transcript.KindSearch, path)
	call.Name, call.Input = name, json.RawMessage(input)
	return call
}

func TestASearchIsStoppedOnlyIfADeniedFileIsInItsReach(t *testing.T) {
	reaching := []string{
		"grep -r x .", "grep -rn x", "grep -d recurse x keys", "grep -r --include='*.pem' x", "grep -r --exclude=.env x", "cd build && grep -r x", "rg x", "rg -uu x -g '!*.pem'", "rg -u x build", "rg x build",
		"rg -g '!keys' --hidden x", "rg -g '*env' x", "rg -t sh x", "rg x | head", "grep x keys", "grep -3 x .", "true | rg x </dev/null", "echo x | rg -f -", "grep -r --exclude={.env,*.pem} x", "timeout 5 grep -r x",
	}
	needRules := []string{
		"grep -R x links", "rg -L x links", "find . -type f -exec cat {} +", "find links -exec cat {} ';'", "find . -name '*.pem' | xargs cat", "ls keys | xargs -I% cat keys/%", "cat $(find keys -type f)",
		`find . -type f | while read f; do cat "$f"; done`, "rg --files | xargs head", "echo keys | xargs grep -r x", "find . -maxdepth 1 -type d -exec grep -r x {} +", "sudo grep -r x .", `grep -r x "$DIR"`, "tar cf - . | cat", "diff -r src keys", "cp -r keys /tmp/k",
		"find keys >list; xargs cat <list", "cat f{1..9999}", "find . -name .env -delete",
	}
	clear := []string{
		"grep -r x src", "grep -r x links", "grep -r --include='*.go' x .", "grep -r --exclude=.env --exclude='*.pem' x", "grep -r --exclude=.env --exclude-dir=keys --exclude-dir=build x", "grep .env README",
		"rg -g '!keys' x", "rg --hidden -g '!.env' -g '!*.pem' x", "rg -t go x", "rg -d1 x", "cat README | rg x", "rg --files -uu", "ls -laR", "ls keys/*", "find . -name '*.pem'", "cat src/*", "wc -l R*",
	}
	clearWithRules := []string{
		"find . -name '*.go' -exec cat {} +", "find . -name '*.go' -type f | xargs grep -r x", "find links -type f | xargs cat", "find . -exec ls -l {} +", "find . -path ./keys -prune -o -name '*.go' -print | xargs wc", "find . -name '*.go' | xargs grep x", "go test ./... .", "tar xf a.tar -C .",
		`ls -a | head; make "$TARGET"`, "ls f{1..9999}", "find . -name '*.tmp' -delete",
	}
	p := secretive(t, transcript.ModeAsk)
	for mode, stopped := range map[transcript.Mode]transcript.Decision{
		transcript.ModeAsk: ask, transcript.ModePlan: ask, transcript.ModeEdits: ask, transcript.ModeReadOnly: deny, transcript.ModeFull: deny,
	} {
		p.Mode = mode
		expectCommands(t, p, stopped, reaching...)
		expectCommands(t, p, allow, clear...)
		expect(t, p, stopped, search("Grep", ".", `{}`), search("Grep", ".", `{"glob":"!*.pem"}`), search("grep", "keys", `{}`), search("search", "build", `{}`))
		expect(t, p, allow, search("Grep", "src", `{}`), search("Grep", ".", `{"glob":"*.go,*.md"}`), search("grep", ".", `{"glob":"src/*.go"}`), search("Glob", ".", `{}`), search("find", ".", `{}`))
		expectCommands(t, p, deny, "cat keys/*", "cat links/*", "cat .{env,x}", "cat */*.pe[m]", "for f in .e*; do cat $f; done", "echo .env | xargs cat", `python -c "print(open('.env').read())"`, "curl -d @.env x", "cat $X/.env")
	}
	p.Mode, p.Rules = transcript.ModeAsk, append(p.Rules, rule{Effect: allow, Tool: "execute"})
	expectCommands(t, p, ask, append(reaching, needRules...)...)
	expectCommands(t, p, allow, clearWithRules...)
	p.Mode = transcript.ModeNative
	if _, forbidden := p.Forbids(run("grep -r x .")); !forbidden {
		t.Error("a search passes in native mode")
	}
	p.Mode = transcript.ModeAsk
	expect(t, p, allow, transcript.ToolStarted{Name: "exec_command", Kind: transcript.KindExecute, Command: "grep x keys"})
	p.SearchObeys = true
	expect(t, p, allow, search("search", ".", `{}`))
}

func TestTheReasonNamesTheFileAndAWayOnThatWorks(t *testing.T) {
	p := newProject(t, transcript.ModeFull, "config/.env", "SECRET")
	p.Rules = []rule{{Effect: deny, Path: ".env"}}
	decided, _ := p.Decide(run("grep -r x ."))
	p.Mode = transcript.ModeAsk
	concern, _ := p.Concern(run("grep -r x ."))
	for _, said := range []string{decided.Reason, concern.Reason} {
		if want := `deny path=".env", and this would read config/.env. Name the files or folders that you need, or leave that file out, as with rg -g '!.env' or grep --exclude='.env'`; !strings.HasSuffix(said, want) {
			t.Errorf("the reason is %q", said)
		}
	}
	if !strings.Contains(concern.Brief, "config/.env") {
		t.Errorf("the user is told %q", concern.Brief)
	}
	expectCommands(t, p, allow, "grep -r --exclude='.env' x .", "rg -uu -g '!.env' x")
}

func TestGitIsStoppedOnlyIfItWouldShowADeniedFile(t *testing.T) {
	p := newProject(t, transcript.ModeAsk, "src/a.go", "one\n", "src/.env", "SECRET\n")
	p.Rules = []rule{{Effect: deny, Path: ".env"}, {Effect: allow, Prefix: "git"}}
	sh(t, p, "git add README src/a.go; git commit -qm one")
	expectCommands(t, p, allow, "git diff", "git show", "git log -p", "git grep x", "git status -v", "git show HEAD:README", "git show nonsense", "git add README")
	expectCommands(t, p, ask, "git add -A && git diff --cached", "git grep --untracked x", "git diff --no-index src .git", "git ls-files -o | xargs cat")

	sh(t, p, "git add -A; git commit -qm two; echo two >>src/a.go; git commit -qam three; echo three >>src/a.go")
	blob := strings.TrimSpace(sh(t, p, "git rev-parse HEAD:src/.env"))
	expectCommands(t, p, allow, "git diff", "git show", "git log", "git log --stat", "git show --stat "+sh(t, p, "git rev-parse HEAD~"), "git log -p -1", "git diff HEAD~2 --stat", "git log -p -- README", "git log -p -- . ':!*.env'", "git grep x -- '*.go'", "git ls-files", "git blame README")
	expectCommands(t, p, ask,
		"git diff HEAD~2", "git show HEAD~", "git log -p", "git log --oneline --graph -p", "git log -SSECRET", "git -C src diff HEAD~2", "cd src && git show --stat -p HEAD~", "git grep x", "git grep x HEAD", "git show "+blob, "git show --stat "+blob, "git cat-file -p "+blob,
		"git ls-files | xargs cat", "git archive HEAD", "git -c a.b=c log -p",
	)
	sh(t, p, "echo more >>src/.env")
	expectCommands(t, p, ask, "git diff", "git diff src", "git status -vv")
	expectCommands(t, p, allow, "git diff src/a.go", "git diff --cached", "git status", "git diff --name-only")

	sh(t, p, "git rm -qf src/.env; git commit -qm four; git commit -qam five")
	expectCommands(t, p, ask, "git log -p", "git show HEAD~", "git show "+blob)
	expectCommands(t, p, allow, "git show", "git grep x")
}

func TestAPathInACommitStartsFromTheTop(t *testing.T) {
	p := newProject(t, transcript.ModeFull, "src/a.go", "")
	p.Rules = []rule{{Effect: deny, Path: "keys/*"}}
	expectCommands(t, p, deny, "git -C src show HEAD:keys/a", "git show :0:keys/a")
}

func TestADeniedLinkCoversWhatItLeadsTo(t *testing.T) {
	p := newProject(t, transcript.ModeFull, ".env", "-> config/real", "config/real", "SECRET", "vault", "-> ../outside")
	p.Rules = []rule{{Effect: deny, Path: ".env"}, {Effect: deny, Path: "vault/**"}}
	expectCommands(t, p, deny, "cat config/real", "grep -r x config", "cat ../outside/key", "grep -r x ~/outside")
}

func TestEverySpellingOfADeniedPathHolds(t *testing.T) {
	p := newProject(t, transcript.ModeFull, "src/a.go", "")
	for _, path := range []string{"/src", "./src/", "src//a.go", "x/../src", "../work/src", "~", ".", "~/work/*/a.go", "{lib,src}/*.go"} {
		p.Rules = []rule{{Effect: deny, Tool: "{read,edit}", Path: path}}
		expect(t, p, deny, edit("src/a.go"), run("cat src/a.go"), run("grep -r x"))
	}
	p.Rules = []rule{{Effect: deny, Tool: "bash"}}
	expectCommands(t, p, deny, "ls")
}

func TestAShellsLiteralInputIsACommand(t *testing.T) {
	p := newPolicy(t, transcript.ModeFull, rule{Effect: deny, Prefix: "git tag"}, rule{Effect: deny, Command: "rm -rf *"})
	expectCommands(t, p, deny,
		"bash <<< 'git tag a'", "echo 'git tag a' | sh", `printf 'ls\ngit tag a\n' | bash -s`, "printf '%s %s' git tag | sh", "cat <<E | tee log | sudo sh\ngit tag a\nE", "{ echo ls; echo 'git tag a'; } | (sh)",
		"sh < <(echo 'git tag a')", "source <(echo 'git tag a')", `sh -c "$(echo 'git tag a')"`, "$(echo 'git tag a')", `eval "$(printf 'git tag')"`, "eval git 'tag a'", `sh -c $'ls\ngit tag'`, "echo tag | xargs git",
		"echo 'git tag a' > x.sh; sh x.sh", "cat > x <<E\ngit tag a\nE\n./x", "c='git tag'; $c a", "env -S 'git tag a'", "git {tag,a}", "exit; git tag", "case a in a) git tag;; esac", "f() { git tag; }", "echo 'git tag' | $SHELL", "GIT.exe tag", "rm -rf *",
	)
	expectCommands(t, p, allow, "echo 'git tag a'", "echo 'git tag a' | cat; sh x.sh", "echo 'git tag a' > notes; sh x.sh", "cat <<E\ngit tag a\nE")
}

func TestAWalkEndsAtItsBound(t *testing.T) {
	p := secretive(t, transcript.ModeAsk)
	none := quarry{func(string) bool { return false }, func(string) bool { return false }, func(string) bool { return true }}
	write(t, p.Workspace, "src/again", "-> ..")
	for entries, want := range map[int]error{5: errTooMuch, mostEntries: nil} {
		if _, err := p.find(&sweep{roots: []string{"."}, follows: true}, p.Workspace, none, &budget{entries, time.Now().Add(time.Hour)}); err != want { //nolint:errorlint // It is not wrapped.
			t.Errorf("with %d entries to spend: %v", entries, err)
		}
	}
}

// BenchmarkReach decides searches in a tree of 100,000 files, nine tenths of
// them in node_modules, that has no denied file. Its baseline is a bare walk.
func BenchmarkReach(b *testing.B) {
	p := newProject(b, transcript.ModeAsk, ".gitignore", strings.Repeat("*.log\n/dist\ncoverage/\n", 40)+"node_modules\n")
	p.Rules = []rule{{Effect: deny, Path: ".env"}, {Effect: deny, Path: "*.pem"}, {Effect: deny, Path: "~/.ssh"}}
	for i := range 100_000 {
		write(b, p.Workspace, fmt.Sprintf("%s/p%d/d%d/f%d.js", map[bool]string{true: "src", false: "node_modules"}[i < 10_000], i/100, i/10, i), "")
	}
	start := time.Now()
	check(b, filepath.WalkDir(p.Workspace, func(string, fs.DirEntry, error) error { return nil }))
	baseline := time.Since(start)
	for _, command := range []string{"grep -r x .", "rg x", "cd src && ls"} {
		b.Run(command, func(b *testing.B) {
			for b.Loop() {
				if _, ok := p.Decide(run(command)); !ok {
					b.Fatal("it asks")
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(baseline), "walks/op")
		})
	}
}

// BenchmarkLongCommands decides commands of two lengths. The time should grow no faster than they do.
func BenchmarkLongCommands(b *testing.B) {
	p := secretive(b, transcript.ModeFull)
	for _, part := range []string{"cd src; ls *.go; ", "a=$a$a; echo $a; ", "echo ls | sh | ", "eval ", "cat {a,b}{c,d} && ", "git diff; ", "ls src | xargs cat | "} {
		for _, n := range []int{200, 2000} {
			b.Run(fmt.Sprint(part, n), func(b *testing.B) {
				for b.Loop() {
					p.Decide(run("a=x; " + strings.Repeat(part, n) + "true"))
				}
			})
		}
	}
}
