package config

import (
	"errors"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// An API is one that a model's endpoint speaks.
type API string

// The APIs of the built-in agent.
const (
	APIChat      API = "chat"
	APIResponses API = "responses"
	APIMessages  API = "messages"
)

// checkEndpoints checks the agents that a file mentions, once what it says, top, is part of c.
func (c Config) checkEndpoints(f File, top Config) error {
	for _, name := range slices.Sorted(maps.Keys(top.Agents)) {
		a := c.Agents[name]
		a.Command = top.Agents[name].Command // A known agent's name brings a command that nobody wrote.
		if err := a.checkEndpoint(); err != nil {
			key, _, _ := strings.Cut(err.Error(), " ")
			return f.Errorf("agents."+name+"."+key, "agents.%s.%w", name, err)
		}
	}
	return nil
}

// checkEndpoint checks the keys of a built-in agent. An error begins with the
// key's name, and never has its value, which may be a secret in the wrong place.
func (a Agent) checkEndpoint() error {
	if a.Protocol != "builtin" {
		const misplaced = ` counts only with protocol = "builtin"`
		switch {
		case a.BaseURL != "":
			return errors.New("base_url" + misplaced)
		case a.API != "":
			return errors.New("api" + misplaced)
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
		return errors.New(`base_url must be the address of a model's endpoint, such as "http://localhost:11434/v1"`)
	case address.User != nil, address.RawQuery != "", address.Fragment != "":
		return errors.New("base_url takes no login and no query; put the key in a variable, and name that in api_key_env")
	case regexp.MustCompile(`/(chat/completions|responses|messages)/?$`).MatchString(address.Path):
		return errors.New("base_url must end before /chat/completions, /responses or /messages, which is added to it")
	case !slices.Contains([]API{"", APIChat, APIResponses, APIMessages}, a.API):
		return errors.New(`api must be "chat", "responses" or "messages"`)
	case !regexp.MustCompile(`^([A-Za-z_]\w*)?$`).MatchString(a.APIKeyEnv):
		return errors.New(`api_key_env must be the name of the variable that holds the key, such as "OPENAI_API_KEY"`)
	case len(a.Args) > 0:
		return errors.New("args does not count, since the built-in agent is no program")
	}
	return nil
}
