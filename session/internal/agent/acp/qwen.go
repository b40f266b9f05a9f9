package acp

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/threadls/threadls/session/internal/proc"
)

// prepareQwen makes Qwen Code ask about the commands that it takes to be harmless. It
// adds to a copy of the system's defaults, whose rules Qwen Code joins with the user's.
func prepareQwen(spec *proc.Spec, why *purpose) error {
	if !why.gated {
		return nil
	}
	const variable = "QWEN_CODE_SYSTEM_DEFAULTS_PATH"
	dir := systemFolder("qwen-code", "QwenCode")
	if settings := spec.Env.Get("QWEN_CODE_SYSTEM_SETTINGS_PATH"); settings != "" {
		dir = filepath.Dir(settings)
	}
	original, extended := cmp.Or(spec.Env.Get(variable), filepath.Join(dir, "system-defaults.json")), filepath.Join(why.dir, "defaults.json")
	given, _ := os.ReadFile(original) // Usually there is none.
	defaults, err := extend(string(given), addition{[]string{"permissions", "ask", "-"}, "run_shell_command"})
	if err != nil {
		return fmt.Errorf("%s: %w", original, err)
	}
	spec.Env = spec.Env.With(variable, extended)
	return os.WriteFile(extended, []byte(defaults), 0o600)
}

// qwenModel takes the way of logging in off an id such as "gpt-5(openai)" or "$runtime|openai|gpt-5(openai)".
// A model that is offered through several endpoints has a hash for its id, and only its label names it.
func qwenModel(c choice) string {
	if strings.HasPrefix(c.id, "qwen-route:") {
		return cmp.Or(c.name, c.id)
	}
	name := c.id[strings.LastIndexByte(c.id, '|')+1:]
	if i := strings.LastIndexByte(name, '('); i > 0 && strings.HasSuffix(name, ")") {
		return name[:i]
	}
	return name
}

// systemFolder returns where an administrator configures Gemini CLI, or Qwen Code, which descends from it.
func systemFolder(name, onMacOS string) string {
	switch runtime.GOOS {
	case "darwin":
		return "/Library/Application Support/" + onMacOS
	case "windows":
		return `C:\ProgramData\` + name
	}
	return "/etc/" + name
}
