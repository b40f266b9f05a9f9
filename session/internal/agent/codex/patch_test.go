package codex

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/threadls/threadls/internal/vendors/codex"
)

func TestAProposedPatchIsShownAsItWillApply(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "f"), []byte("one\nsame\n1\n2\n3\n4\ntwo\nsame\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for source, want := range map[string]string{
		"*** Update File: f\n@@ two\n-same\n+other\n":            "--- /f\n+++ /f\n@@ -5,4 +5,4 @@\n 3\n 4\n two\n-same\n+other\n",
		"*** Update File: f\n*** Move to: g\n@@\n+end\n":         "--- /f\n+++ /g\n@@ -6,3 +6,4 @@\n 4\n two\n same\n+end\n",
		"*** Update File: f\n@@\n-absent\n+x\n*** End of File\n": "--- /f\n+++ /f\n@@\n-absent\n+x\n",
		"*** Add File: f\n+one\n":                                "--- /f\n+++ /f\n@@ -1,8 +1 @@\n one\n-same\n-1\n-2\n-3\n-4\n-two\n-same\n",
		"*** Add File: a\n+x\n  *** Add File: d/../.env\n+y\n":   "--- /dev/null\n+++ /a\n@@ -0,0 +1 @@\n+x\n--- /dev/null\n+++ /.env\n@@ -0,0 +1 @@\n+y\n",
	} {
		diff := codex.Diff(proposedChanges("*** Begin Patch\n"+source+"*** End Patch", dir))
		if got := filepath.ToSlash(strings.ReplaceAll(diff, dir, "")); got != want {
			t.Errorf("%s\nis shown as\n%s\nwant\n%s", source, got, want)
		}
	}
}

func TestOnlyACommandThatIsNothingButAPatchCountsAsAnEdit(t *testing.T) {
	const source = "*** Begin Patch\n*** Delete File: f\n*** End Patch\n"
	for command, want := range map[string]bool{
		"apply_patch <<'END'\n" + source + "END\n":             true,
		"apply_patch <<END\n" + source + "END":                 false, // The shell would expand it.
		"apply_patch <<'END'; rm x\n" + source + "END":         false,
		"apply_patch <<'END'\n" + source + "END\nrm x\nEND":    false,
		"apply_patch <<'END'\nEND\nrm x\n" + source + "END":    false,
		"rm x; apply_patch <<'END'\n" + source + "END":         false,
		"apply_patch <<'END'\n" + source + "and never its end": false,
	} {
		if _, got := patchIn(command); got != want {
			t.Errorf("patchIn(%q) = %v", command, got)
		}
	}
}
