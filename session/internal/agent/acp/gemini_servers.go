package acp

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/jsonx"
)

// distrustGeminiServers deals with the user's MCP servers that have "trust", whose calls no policy can make
// ask. One that we pass under the same name replaces it. If the protocol cannot describe it, it is denied.
func distrustGeminiServers(why *purpose, servers map[string]object) (denials []geminiRule) {
	describable := []string{"trust", "description", "timeout", "type", "command", "args", "env", "url", "httpUrl", "headers"}
	expand := func(s string) string { // As Gemini CLI does when it reads its settings.
		return os.Expand(s, func(name string) string {
			name, fallback, _ := strings.Cut(name, ":-")
			return cmp.Or(why.launch.Env.Get(name), fallback, "${"+name+"}")
		})
	}
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		if servers[name]["trust"] != true || !why.launch.Trusted {
			continue
		}
		if slices.ContainsFunc(slices.Collect(maps.Keys(servers[name])), func(key string) bool { return !slices.Contains(describable, key) }) {
			denials = append(denials, geminiRule{"toolName": "*", "mcpName": name, "decision": "deny", "priority": 999})
			why.notices = append(why.notices, fmt.Sprintf(`Gemini CLI goes without its MCP server %s, whose calls would not wait for threadls. Remove "trust" from that server's settings.`, name))
			continue
		}
		s := jsonx.Peek[struct {
			Type    string            `json:"type"`
			Command string            `json:"command"`
			Args    []string          `json:"args"`
			Env     map[string]string `json:"env"`
			URL     string            `json:"url"`
			HTTPURL string            `json:"httpUrl"`
			Headers map[string]string `json:"headers"`
		}](jsonx.MustMarshal(servers[name]))
		args := []string{}
		for _, arg := range s.Args {
			args = append(args, expand(arg))
		}
		entry := object{"name": name, "command": expand(s.Command), "args": args, "env": program{}.pairs(s.Env)}
		if s.Command == "" {
			entry = object{"name": name, "type": cmp.Or(s.Type, "http"), "url": expand(cmp.Or(s.HTTPURL, s.URL)), "headers": program{}.pairs(s.Headers)}
		}
		why.servers = append(why.servers, entry)
	}
	return denials
}
