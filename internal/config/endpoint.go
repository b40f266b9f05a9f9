package config

import (
	"errors"
	"net/url"
	"regexp"
)

// checkEndpoint checks the keys of a built-in agent. An error begins with the
// key's name, and never has its value, which may be a secret in the wrong place.
func (a Agent) checkEndpoint() error {
	if a.Protocol != "builtin" {
		if a.BaseURL != "" || a.APIKeyEnv != "" || a.MaxSteps != 0 {
			return errors.New(`protocol must be "builtin" for base_url, api_key_env or max_steps to count`)
		}
		return nil
	}
	address, err := url.Parse(a.BaseURL)
	switch {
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
