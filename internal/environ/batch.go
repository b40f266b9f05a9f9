package environ

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/lazy"
)

// Command is [Env.LookPath] for a program with its arguments. It returns what
// to run so that the program gets those arguments as they are.
func (e Env) Command(dir string, argv []string) ([]string, error) {
	path, err := e.LookPath(dir, argv[0])
	if err != nil {
		return nil, err
	}
	if runtime.GOOS == "windows" {
		return e.withoutBatch(path, argv[1:])
	}
	return append([]string{path}, argv[1:]...), nil
}

var (
	// npmShim matches the last line of npm's batch file for a package: the options of its interpreter, if it has one, and its program.
	npmShim = lazy.Regexp(`(?m)(?:& "%_prog%"([^"%\r\n]*)|^)"%dp0%\\([^"%]+)" +%\*\s*\z`)
	// npmInterpreter matches the line that names the interpreter on PATH.
	npmInterpreter = lazy.Regexp(`SET "_prog=([\w.-]+)"`)
)

// withoutBatch keeps arguments from cmd, through which Windows runs a batch file.
// No quoting is safe there: a line break ends the command, and & begins another.
func (e Env) withoutBatch(path string, args []string) ([]string, error) {
	if ext := strings.ToLower(filepath.Ext(path)); ext != ".cmd" && ext != ".bat" {
		return append([]string{path}, args...), nil
	}
	if program := e.behindShim(path); program != nil {
		return append(program, args...), nil
	}
	for _, arg := range args {
		if i := strings.IndexAny(arg, "&|<>^%!\"\r\n"); i >= 0 {
			return nil, fmt.Errorf("%s is a batch file, which cannot safely be given an argument with %q; configure the program that it starts as the command", path, arg[i:i+1])
		}
	}
	return append([]string{path}, args...), nil
}

// behindShim returns the command that one of npm's batch files runs, or nil for any other file.
func (e Env) behindShim(path string) []string {
	content, _ := os.ReadFile(path)
	script, dir := string(content), filepath.Dir(path)
	found := npmShim().FindStringSubmatch(script)
	if found == nil || strings.Contains(script, "@SET ") { // The program needs that variable.
		return nil
	}
	program := filepath.Join(dir, strings.ReplaceAll(found[2], `\`, "/"))
	name := npmInterpreter().FindStringSubmatch(script)
	if name == nil {
		if !strings.EqualFold(filepath.Ext(program), ".exe") {
			return nil
		}
		return []string{program}
	}
	interpreter, err := e.With("PATH", dir+string(filepath.ListSeparator)+e.Get("PATH")).LookPath(dir, name[1]+".exe")
	if err != nil {
		return nil
	}
	return slices.Concat([]string{interpreter}, strings.Fields(found[1]), []string{program})
}
