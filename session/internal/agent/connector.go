package agent

import (
	"context"

	"github.com/threadls/threadls/internal/environ"
)

// A Connector is a [Driver] whose own terminal program can be made to run `threadls hook`.
type Connector interface {
	// Plan says what the user's settings have of our hooks, and what they lack. It only reads files.
	Plan(env environ.Env) (Plan, error)
	// Check asks the program whether it would run the hooks that are installed.
	Check(ctx context.Context, launch Launch) (Obstacle, error)
	// Disconnect takes our hooks out of the user's settings, even if the program cannot be run.
	// left says what had to stay, or is left for the user to do.
	Disconnect(ctx context.Context, launch Launch, found Found) (left string, err error)
	// HookArgs returns the arguments that give one run of the terminal program
	// the hooks which it would not otherwise run. It changes no settings.
	HookArgs(ctx context.Context, launch Launch) ([]string, error)
}

// A Truster is a [Connector] whose program runs only the hooks that the user has trusted.
type Truster interface {
	// Trust has the program record that of our hooks, and of no others. It adds to found.
	Trust(ctx context.Context, launch Launch, found Found) error
}

// A Plan is the way from the user's settings to a connection.
type Plan struct {
	Dir       string // The folder of the settings.
	Installed bool   // They have hooks of ours, which are outdated if there are Edits.
	Edits     []Edit
	Events    []HookEvent
	Command   string   // What each hook runs.
	Shell     []string // What the program runs it with.
	TrustFile string   // Where a [Truster] keeps its trust.
	Found     Found
	Obstacle  Obstacle // As far as the files show one.
}

// An Edit is the new content of a file.
type Edit struct {
	Path    string
	Content []byte
	Added   string // What is new, for the user to read.
}

// Found is what the settings had before they were connected, and what taking our hooks out would otherwise
// take along: an empty file, folder or list, by its path, with its white space. It must hold no secret.
type Found map[string]string

// Has reports whether something was there.
func (f Found) Has(path string) bool {
	_, ok := f[path]
	return ok
}

// An Obstacle keeps a program from running our hooks. The zero value is none.
type Obstacle struct {
	Reason    string // It says what to do.
	Untrusted bool   // [Truster.Trust] removes it.
}

// A HookEvent is an occasion on which a program runs our hook.
type HookEvent struct {
	Name    string
	Timeout int // In seconds.
}

// The timeouts of hooks. They are only a last resort, since the hook bounds itself.
const (
	HookWaits  = 7 * 24 * 60 * 60 // For a person, or for gates.
	HookWorks  = 600
	HookLeaves = 3 // The most that Codex allows while it stops.
)

// A HookHandler is a hook in the settings of Claude Code or Codex.
type HookHandler struct {
	Type    string `json:"type"`
	Command string `json:"command"`
	Timeout int    `json:"timeout"`
}

// A HookGroup is an entry in the list of an event's hooks.
type HookGroup struct {
	Hooks []HookHandler `json:"hooks"`
}

// Group returns the entry that runs a command at every occurrence of the event.
func (e HookEvent) Group(command string) HookGroup {
	return HookGroup{[]HookHandler{{"command", command, e.Timeout}}}
}

// HookProbe is a variable whose value a [HookScript] prints if threadls has run without a fault.
const HookProbe = "THREADLS_PROBE"

// HookScript returns the sh script that runs `threadls hook NAME`.
//
// Codex's trust is a hash of this text, so it must never change. It names no path, and so serves any store and
// machine. Whatever has become of threadls, it is silent, reads its input and succeeds: status 2, which is that
// of a panic and of an unknown subcommand, would block the agent's call. It has no ', \ or !, so that
// single quotes keep it whole in every shell.
func HookScript(name string) string {
	return `exec 2>/dev/null; p=${THREADLS_HOME:-${XDG_DATA_HOME:-$HOME/.local/share}/threadls}/bin/threadls; ` +
		`[ -x "$p" ] || p=$p-spare; [ -z "${p%%/*}" ] && [ -x "$p" ] || p=threadls; ` +
		`"$p" hook ` + name + ` && printf %s "$` + HookProbe + `" || cat >/dev/null; exit 0`
}
