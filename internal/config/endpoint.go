package config

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// checkEndpoints checks the agents that a file mentions, once that is part of c.
// data is the file's text. An error begins with the number of a line.
func (c Config) checkEndpoints(file Config, data []byte) error {
	for _, name := range slices.Sorted(maps.Keys(file.Agents)) {
		a := c.Agents[name]
		a.Command = file.Agents[name].Command // A known agent's name brings a command that nobody wrote.
		if err := a.checkEndpoint(); err != nil {
			key, _, _ := strings.Cut(err.Error(), " ")
			return fmt.Errorf("%d: agents.%s.%w", lineOf(data, "agents", name, key), name, err)
		}
	}
	return nil
}

// lineOf returns the line of a key in valid TOML or, if it is missing, that of the nearest table around it.
func lineOf(data []byte, wanted ...string) (line int) {
	var parser unstable.Parser
	matched := 0
	var visit func(path []string, n *unstable.Node) []string
	visit = func(path []string, n *unstable.Node) []string {
		for part := n.Key(); part.Next(); {
			path = append(slices.Clip(path), string(part.Node().Data))
			if len(path) > matched && len(path) <= len(wanted) && slices.Equal(path, wanted[:len(path)]) {
				matched, line = len(path), parser.Shape(part.Node().Raw).Start.Line
			}
		}
		if n.Kind == unstable.KeyValue && n.Value().Kind == unstable.InlineTable {
			for member := n.Value().Children(); member.Next(); {
				visit(path, member.Node())
			}
		}
		return path
	}
	var table []string
	for parser.Reset(data); parser.NextExpression(); {
		if n := parser.Expression(); n.Kind == unstable.KeyValue {
			visit(table, n)
		} else {
			table = visit(nil, n)
		}
	}
	return line
}

// checkEndpoint checks the keys of a built-in agent. An error begins with the
// key's name, and never has its value, which may be a secret in the wrong place.
func (a Agent) checkEndpoint() error {
	if a.Protocol != "builtin" {
		const misplaced = ` counts only with protocol = "builtin"`
		switch {
		case a.BaseURL != "":
			return errors.New("base_url" + misplaced)
		case a.APIKeyEnv != "":
			return errors.New("api_key_env" + misplaced)
		case a.MaxSteps != 0:
			return errors.New("max_steps" + misplaced)
		}
		return nil
	}
	address, err := url.Parse(a.BaseURL)
	switch {
	case len(a.Command) > 0:
		return errors.New("command does not count, since the built-in agent is no program")
	case err != nil, address.Scheme != "http" && address.Scheme != "https", address.Host == "":
		return errors.New(`base_url must be the address of an OpenAI-compatible endpoint, such as "http://localhost:11434/v1"`)
	case address.User != nil, address.RawQuery != "", address.Fragment != "":
		return errors.New("base_url takes no login and no query; put the key in a variable, and name that in api_key_env")
	case !regexp.MustCompile(`^([A-Za-z_]\w*)?$`).MatchString(a.APIKeyEnv):
		return errors.New(`api_key_env must be the name of the variable that holds the key, such as "OPENAI_API_KEY"`)
	case a.MaxSteps < 0:
		return errors.New("max_steps must be at least 1")
	case len(a.Args) > 0:
		return errors.New("args does not count, since the built-in agent is no program")
	}
	return nil
}
