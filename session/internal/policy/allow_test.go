//go:build unix

package policy

import (
	"testing"

	"github.com/threadls/threadls/transcript"
)

func shop(t testing.TB, mode transcript.Mode) Policy {
	return newProject(t, mode,
		"shop/list.txt", "a\n", "shop/a.go", "", "shop/deep/b.go", "", "shop/build", "", "build", "", "out", "-> ../outside", "shop/up", "-> deep/..", "jump", "-> shop/deep",
		"cloned/HEAD", "ref: refs/heads/main\n", "cloned/refs/x", "", "unpacked/.git/config", "", "odd/--pre=sh", "",
	)
}

func TestTheIdiomsOfReadingNeedNoApproval(t *testing.T) {
	p := shop(t, transcript.ModeAsk)
	expectCommands(t, p, allow,
		"cd shop && ls", "cd shop; ls", "cd shop && cat ../README", "cd shop || exit 1; cat ../README", "(cd shop && ls) && cat README", "cd "+p.Workspace+" && git log --oneline | head",
		"cd shop && cd deep && cat ../../README", `cd "$PWD/shop" && pwd`, `ls "$(pwd)/shop"`, "git -C shop status", "git --no-pager log", "cd shop && git diff", "GIT_PAGER=cat git -c color.ui=never show",
		"git branch --show-current", "git branch -a", "git remote -v", "git stash list", "git tag --list 'v*'", "git grep -n a", "git diff HEAD@{1}",
		"wc -l shop/*.go | sort -n | tail -1", "ls shop/**/*.go", "cd shop && wc -l *.go", "cat shop/{list.txt,a.go}", `for f in shop/*.go; do echo "== $f"; head -3 "$f"; done`, `f=shop/list.txt; cat $f`,
		"grep -rn /api/users shop", `grep -v "^../tui" README`, `grep -E a\|b README`, "cut -d/ -f1 README | sort | uniq -c", "tr / _ < README", "echo /etc", `echo "$(wc -l < README) lines"; echo $?`,
		`find . \( -name '*.go' -o -name '*.md' \) -not -path '*/\.*' -size +1k`, "tree -L 3 -I 'a|b' shop 2>/dev/null || ls", `awk '/a/,/b/{print NR": "$0}' README`, "awk -F/ 'NR>=2 {print $1}' README",
		"sed -n '/start/,/end/p;9,$p' README", "sed 's/^ *//' README", "jq -r .env.name README", "date +%F", `printf '%s\n' a`, "sleep 5 && echo done", "test -f README && cat README",
		"if [ -d shop ]; then ls shop; fi", "bash -c 'cd shop && ls'", "which go", "command -v go", "set -euo pipefail; ls", "cat <<'E'\n$(rm x)\nE", "timeout 5 ls &>/dev/null", "diff README build",
	)
	expectCommands(t, p, ask,
		"cd shop; cat ../README", "cd shop || cat ../README", "cd shop && ls; cat ../README", "! cd shop && cat ../README", "cd shop | cat ../README", "(cd shop) && cat ../README",
		"cd .. && ls", "cd && ls", "cd - && ls", "cd out && ls", "cd jump && cd .. && cat ../README", "cd missing && ls", "cd $X && ls", "cd shop deep && ls", "cd shop </dev/null/x || cat ../README",
		"cd cloned && git status", "git -C cloned/refs status", "git -C unpacked status", "git -C .. status", "git --git-dir=cloned log", "git -c core.fsmonitor=x status", "git branch new", "git tag v1", "git grep -Osh a", "git stash",
		"cat */key", "cat .*/outside/key", "cd odd && rg a *", "cat {README,../outside/key}", "echo ../*", "echo $TOKEN", `echo "$(rm x)"`, `cat "$(cat README)"`, "for f in README out/key; do cat $f; done",
		"for PATH in shop; do ls; done", "path=shop; ls", "PATH=shop ls", "f=README; true || f=out/key; cat $f", "f='README out/key'; cat $f", `f=shop; ls "$f:h"`, `f=README; cat "${f/README/out}"`,
		"grep -e a out/key", "grep --reg=a out/key", "grep --context a out/key", "grep -f out/key README", "rg --in=README a", "rg --files out", "sort -o x README", "uniq README x", "tree -o x", "tree -I -P /", "diff -r . shop", "find -L .", "find . -newer out/key",
		`awk 'BEGIN{system("x")}'`, `awk '{print > "x"}'`, "awk -f README", "sed 's/a/b/w x' README", "sed 's/[/]/g;s/e' README", "sed 'r out/key' README", "jq -n env", "date -s 1", "printf -v PATH shop; ls", "printf %n PATH", "test -v 'a[$(x)]'",
		"ls &>/dev/null rm x", "ls {PATH}>/dev/null", "ls\r#; rm x", "ls # \\\nrm x", "cat <<E\nE\\\n\nrm x\nE", "shop/bash -c ls", "BASH_ENV=build bash -c ls", "./ls", "bash -c 'rm x'", "while true; do ls; done", "time -o x ls",
	)
}

func TestCdMindsCDPATH(t *testing.T) {
	p := shop(t, transcript.ModeAsk)
	write(t, p.Home, "elsewhere/shop/x", "")
	p.Env = p.Env.With("CDPATH", p.Home+"/elsewhere:.")
	expectCommands(t, p, allow, "cd ./shop && ls", "cd odd && ls")
	expectCommands(t, p, ask, "cd shop && ls")
}

func TestARuleHoldsThroughTheIdiomsOfAgents(t *testing.T) {
	p := shop(t, transcript.ModeAsk)
	for _, prefix := range []string{"npm run", "git commit", "git status", "./build", "cd", "DEBUG=1 make"} {
		p.Rules = append(p.Rules, rule{Effect: allow, Prefix: prefix})
	}
	p.Rules = append(p.Rules, rule{Effect: allow, Command: "rm shop/a.go"})
	expectCommands(t, p, allow,
		"cd shop && npm run check 2>&1 | tail -5", "CI=1 timeout 60 npm run test", "env NO_COLOR=1 npm run x", "time npm run x", "npm run lint shop/*.go", "npm run x; echo \"exit: $?\"", "bash -lc 'npm run x'",
		"git commit -m \"$(cat <<'EOF'\nMend a thing (#12)\n\nIt's $5.\nEOF\n)\"", "git -C shop commit -F - <<'E'\nx\nE", "./build", "DEBUG=1 make all", "git -C unpacked status",
	)
	expectCommands(t, p, ask,
		"cd .. && npm run x", "cd .. && cat outside/key", "cd shop && ./build", "cd cloned && git status", "git -C cloned status", "git -C .. commit", "NODE_OPTIONS=x npm run x", "make all", "timeout 5 rm x", "env -C .. npm run x",
		"npm run x && ls *.go", "rm shop/*.go", "npm run x < out/key", "git commit -m \"$(cat <<E\n$(rm x)\nE\n)\"", "git commit -m \"$(cat <<'E'\n)\"; rm x; \"\nE\n)\"",
	)
}
