//go:build unix

// Package harness tests threadls as its users meet it: the real binary, spoken
// to over LSP or run in a terminal, driving real agents whose model is scripted.
//
// Each test has a [World] with a scratch home and an allow-listed environment.
// On Linux all of them run in namespaces of their own, where loopback is the
// only network and no other process can be seen.
package harness

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"syscall"
	"testing"

	"github.com/threadls/threadls/internal/testsuite"
)

// The test binary runs itself again, and these variables tell it why.
const (
	stageVariable   = "THREADLS_TEST_STAGE"
	scratchVariable = "THREADLS_TEST_SCRATCH"
)

var (
	scratch  = os.Getenv(scratchVariable)
	isolated = os.Getenv(stageVariable) == "test"
)

// NewerVersion is what the binary of [World.NewerCLI] calls itself.
const NewerVersion = "999.0.0"

// Binary returns the path of the threadls under test.
func Binary() string { return filepath.Join(scratch, "bin", "threadls") }

func newerBinary() string { return Binary() + "-newer" }

// NewerBinary returns the path of a threadls of [NewerVersion]. Only the full suite builds one, so the quick one skips the test.
func (w *World) NewerBinary() string {
	testsuite.FullOnly(w.T)
	return newerBinary()
}

// A Suite is a [testing.M], or a wrapper around one.
type Suite interface{ Run() (code int) }

// Main is the TestMain of a package that uses the harness.
func Main(m Suite) {
	switch os.Getenv(stageVariable) {
	case "init":
		os.Exit(beInit())
	case "puppet":
		os.Exit(bePuppet())
	case "mcp":
		os.Exit(beMCPServer())
	case "test":
		os.Exit(run(m))
	}
	code, err := prepareAndRun(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, "harness:", err)
		code = 1
	}
	os.Exit(code)
}

func prepareAndRun(m Suite) (code int, err error) {
	// Codex objects to a home under /tmp.
	if scratch, err = os.MkdirTemp("/var/tmp", "threadls-test-"); err != nil {
		return 0, err
	}
	defer os.RemoveAll(scratch)
	if scratch, err = filepath.EvalSymlinks(scratch); err != nil {
		return 0, err
	}
	const setVersion = "-ldflags=-w -X github.com/threadls/threadls/internal/version.Current=" + NewerVersion
	if !testsuite.Full {
		err = copyFromCache(Binary())
	} else if err = build(Binary(), "-ldflags=-w"); err == nil {
		err = build(newerBinary(), setVersion)
	}
	if err != nil {
		return 0, err
	}
	code, err = runIsolated()
	if err == nil || inCI() && testsuite.Full {
		return code, err
	}
	fmt.Fprintf(os.Stderr, "WARNING: the tests are not cut off from the network: %v\n", err)
	return run(m), nil
}

func run(m Suite) int {
	// Under nohup or in a script's background these are ignored, and the programs that tests signal would inherit that.
	for _, s := range []os.Signal{syscall.SIGHUP, syscall.SIGINT} {
		if signal.Ignored(s) {
			signal.Notify(make(chan os.Signal, 1), s)
		}
	}
	if !testsuite.Full { // Many of these stories only wait for a timeout. The flag still chooses another number.
		_ = flag.Set("test.parallel", fmt.Sprint(4*runtime.GOMAXPROCS(0)))
	}
	return m.Run()
}

// BuildFlags returns the flags with which the go command finds what was compiled for this test.
func BuildFlags() (flags []string) {
	info, _ := debug.ReadBuildInfo()
	for _, s := range info.Settings {
		if s.Key == "-race" || s.Key == "-gcflags" {
			flags = append(flags, s.Key+"="+s.Value)
		}
	}
	return flags
}

func build(output string, flags ...string) error {
	cmd := exec.Command("go", slices.Concat([]string{"build", "-o", output}, flags, BuildFlags(), []string{"./cmd/threadls"})...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = moduleRoot(), os.Stderr, os.Stderr
	return cmd.Run()
}

// copyFromCache is a cheaper build. Only `go run` caches what it links, and a file that
// was written in one piece is cached in large pages, from which it starts a fifth faster.
func copyFromCache(output string) error {
	cmd := exec.Command("go", slices.Concat([]string{"run", "-exec=cat"}, BuildFlags(), []string{"./cmd/threadls"})...)
	cmd.Dir, cmd.Stderr = moduleRoot(), os.Stderr
	program, err := cmd.Output()
	if err != nil {
		return err
	}
	return cmp.Or(os.MkdirAll(filepath.Dir(output), 0o755), os.WriteFile(output, program, 0o755))
}

func moduleRoot() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

func inCI() bool { return os.Getenv("CI") == "true" }

// toolFolders are where `make tools` installs the pinned agents and editors.
func toolFolders() []string {
	tools := filepath.Join(moduleRoot(), ".tools")
	return []string{
		filepath.Join(tools, "npm", "node_modules", ".bin"), filepath.Join(tools, "conda", "bin"), filepath.Join(tools, "emacs", "bin"),
		filepath.Join(tools, "ripgrep", "bin"), filepath.Join(tools, "opencode2", "node_modules", ".bin"), filepath.Join(tools, "acp", "node_modules", ".bin"),
		filepath.Join(tools, "nginx", "bin"), filepath.Join(tools, "postgres", "bin"),
	}
}

// Need returns the path of a pinned program. Without it the test is skipped, or in CI fails.
func Need(t testing.TB, program string) string {
	t.Helper()
	for _, dir := range toolFolders() {
		if path, err := exec.LookPath(filepath.Join(dir, program)); err == nil {
			return path
		}
	}
	Unavailable(t, program+" is not in .tools; `make tools` installs it")
	return ""
}

// Unavailable skips a test loudly, or in CI fails it.
func Unavailable(t testing.TB, why string) {
	t.Helper()
	if inCI() && testsuite.Full {
		t.Fatal(why)
	}
	fmt.Fprintf(os.Stderr, "WARNING: %s is SKIPPED: %s\n", t.Name(), why)
	t.Skip(why)
}
