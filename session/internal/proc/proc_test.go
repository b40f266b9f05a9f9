//go:build unix

package proc

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/threadls/threadls/internal/process"
)

func script(t *testing.T, text string) Spec {
	return Spec{Argv: []string{"sh", "-c", text}, Dir: t.TempDir(), Env: []string{"PATH=/usr/bin:/bin"}}
}

// With an empty environment, sleep looks here as it always does on macOS.
func TestAnOrphanWhoseTagIsHiddenEndsWithItsCommand(t *testing.T) {
	output, err := Run(t.Context(), script(t, `echo $(env -i sh -c 'sleep 600 >/dev/null 2>&1 & echo $!')`), 100)
	pid, notANumber := strconv.Atoi(strings.TrimSpace(output))
	if err != nil || notANumber != nil {
		t.Fatalf("the command printed %q: %v", output, err)
	}
	if _, err := process.Lookup(pid); err == nil {
		_ = syscall.Kill(pid, syscall.SIGKILL)
		t.Error("the orphan still runs")
	}
}

func TestAnAgentAtRestSavesItsStateBeforeItEnds(t *testing.T) {
	finish := func(spec Spec) error {
		p, err := Start(spec)
		if err != nil {
			t.Fatal(err)
		}
		ended := make(chan error)
		go func() { ended <- p.Read(func([]byte) {}) }()
		p.Finish()
		return <-ended
	}
	saves := script(t, "cat; echo last >saved")
	ended := finish(saves)
	if saved, _ := os.ReadFile(filepath.Join(saves.Dir, "saved")); string(saved) != "last\n" {
		t.Errorf("it saved %q, and ended with %v", saved, ended)
	}
	if ended := finish(script(t, "exec sleep 600")); ended.Error() != "signal: terminated" {
		t.Errorf("one that ignores its input ended with %v", ended)
	}
}

func TestAStrangerThatHasBeenGivenAMembersIDIsLeftAlone(t *testing.T) {
	stranger := exec.Command("sleep", "600")
	stranger.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := stranger.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = stranger.Process.Kill()
		_ = stranger.Wait()
	})
	f := adopt(nil, "no process has this tag")
	f.leaders[stranger.Process.Pid] = true
	if members := f.members(); len(members) > 0 {
		t.Errorf("the family has %v", members)
	}
}
