package codex

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"runtime"
	"strings"

	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/transcript"
)

// ownSandbox is the sandbox that Codex has made of the user's settings and an administrator's policy.
type ownSandbox struct {
	Approvals any    `json:"approvalPolicy"`
	Policy    object `json:"sandbox"` // Of a custom profile, only an outline.
	Profile   struct {
		ID string `json:"id"`
	} `json:"activePermissionProfile"`
}

// isCustom tells a profile that the user or an administrator has defined from Codex's own.
func isCustom(profile string) bool { return profile != "" && !strings.HasPrefix(profile, ":") }

// mayEscalate reports whether the model can ask to leave the sandbox.
func (o ownSandbox) mayEscalate() bool { return o.Approvals == "on-request" }

// reruns reports whether Codex takes an approval as leave to run a blocked command outside the sandbox.
func (o ownSandbox) reruns() bool { return o.Approvals == "untrusted" }

// A confinement is a sandbox for Codex's turns.
type confinement struct {
	params object             // Of thread/settings/update.
	hold   transcript.Sandbox // Empty if there is no sandbox to leave.
}

// usual returns the user's own sandbox as it is.
func (o ownSandbox) usual() confinement {
	c := confinement{object{"sandboxPolicy": o.Policy}, transcript.SandboxConfined}
	if o.Profile.ID != "" {
		c.params = object{"permissions": o.Profile.ID}
	}
	if o.Policy["type"] == "dangerFullAccess" {
		c.hold = ""
	}
	return c
}

// forMode returns the sandbox of a mode, with a folder for build caches unless that is empty.
func (o ownSandbox) forMode(mode transcript.Mode, caches string) confinement {
	c, reads := o.usual(), mode == transcript.ModeReadOnly || mode == transcript.ModePlan
	switch {
	case mode == transcript.ModeFull && c.hold != "":
		return confinement{object{"sandboxPolicy": object{"type": "dangerFullAccess"}}, transcript.SandboxLeft}
	case isCustom(o.Profile.ID): // Any other sandbox would show the files that it hides.
		if reads && o.Policy["type"] == "readOnly" && o.Policy["networkAccess"] != true {
			c.hold = transcript.SandboxReadOnly
		}
	case reads:
		return confinement{object{"sandboxPolicy": object{"type": "readOnly"}}, transcript.SandboxReadOnly}
	case o.Policy["type"] == "workspaceWrite" && caches != "":
		policy := maps.Clone(o.Policy)
		roots, _ := policy["writableRoots"].([]any)
		policy["writableRoots"] = append([]any{caches}, roots...)
		c.params = object{"sandboxPolicy": policy}
	}
	return c
}

// requiredProfile returns the permission profile that an administrator has made the default, if any.
func (s *server) requiredProfile(ctx context.Context) (string, error) {
	var reply struct {
		Requirements struct {
			Profile string `json:"defaultPermissions"`
		} `json:"requirements"`
	}
	err := s.call(ctx, "configRequirements/read", object{}, &reply)
	return reply.Requirements.Profile, err
}

// openingPermissions returns the parameters that open a thread with the user's own sandbox. A resumed
// thread would keep its last one. Codex replaces whatever an administrator does not allow.
func (t *thread) openingPermissions(user userConfig, resumes bool) object {
	params, sandbox := object{"approvalPolicy": "on-request", "approvalsReviewer": "user"}, "workspace-write"
	if t.settings.Mode == transcript.ModeNative {
		if !resumes {
			return object{}
		}
		if params = (object{"approvalPolicy": cmp.Or[any](user.ApprovalPolicy, "on-request")}); !t.launch.Trusted {
			sandbox = "read-only"
		}
	}
	if user.Permissions != "" {
		params["permissions"] = user.Permissions
	} else {
		params["sandbox"] = cmp.Or(user.Sandbox, sandbox)
	}
	return params
}

// confine gives Codex's next turn the sandbox of the session's mode or, if an administrator forbids that, the user's own.
func (t *thread) confine(ctx context.Context) (err error) {
	t.mu.Lock()
	mode := t.settings.Mode
	t.mu.Unlock()
	if mode == transcript.ModeNative {
		return nil
	}
	if err = t.setSandbox(ctx, t.own.forMode(mode, t.caches)); err != nil {
		err = t.setSandbox(ctx, t.own.usual())
	}
	if err != nil {
		return fmt.Errorf("its sandbox cannot be set: %w", err)
	}
	return nil
}

func (t *thread) setSandbox(ctx context.Context, c confinement) error {
	err := t.server.call(ctx, "thread/settings/update", c.update(t.id), nil)
	if err == nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.nextSandbox = c.hold
	}
	return err
}

func (c confinement) update(threadID string) object {
	params := maps.Clone(c.params)
	params["threadId"] = threadID
	return params
}

// restoreSandbox gives the user's own sandbox to the turns after one that has begun with none. Codex
// saves it with the thread, and a plain `codex resume` would otherwise run unconfined. t.mu is held.
func (t *thread) restoreSandbox() {
	usual := t.own.usual()
	t.server.process.Send(object{"id": "restore", "method": "thread/settings/update", "params": usual.update(t.id)}) // Nothing waits for its answer.
	t.nextSandbox = usual.hold
}

// sandboxOf says what holds the commands of a thread. t.mu is held.
func (t *thread) sandboxOf(threadID string) transcript.Sandbox {
	if sub := t.subagents[threadID]; sub != nil {
		return sub.sandbox
	}
	return t.sandbox
}

// weaker returns the sandbox that holds less.
func weaker(a, b transcript.Sandbox) transcript.Sandbox {
	if a == transcript.SandboxReadOnly || a == transcript.SandboxConfined && b != transcript.SandboxReadOnly {
		return b
	}
	return a
}

// noOperation returns the start of a script that does nothing.
func noOperation() string {
	if runtime.GOOS == "windows" {
		return "$null; "
	}
	return "true; "
}

// blindSpots are the things that Codex does with no hook and no question.
type blindSpots struct{ typing, webSearch bool }

// allowedBlindSpots returns those that get round no rule and no mode.
func allowedBlindSpots(mode transcript.Mode, host agent.Host) blindSpots {
	reads := mode == transcript.ModeReadOnly || mode == transcript.ModePlan
	return blindSpots{typing: !reads && !host.HasDenials(), webSearch: !host.Forbidden()(webSearch("search", ""))}
}

// config returns the settings that turn off the others.
func (b blindSpots) config() object {
	config := object{}
	if !b.typing { // With no terminal, a command has no input.
		config["features.unified_exec_tty"] = false
	}
	if !b.webSearch {
		config["web_search"] = "disabled"
	}
	return config
}
