package acp

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/transcript"
)

func needsLogin(err error) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && r.Code == codeLoginNeeded
}

// loginCommand falls back on the program itself, which usually offers a login when it is run in a terminal.
func (c *conversation) loginCommand() string {
	return cmp.Or(c.program.login, c.launch.Config.Command[0])
}

// failure words an error of the agent. The protocol has a code only for a
// missing login; some agents pass on an HTTP status, and the rest give only words.
func (c *conversation) failure(err error) *transcript.Failure {
	var status int
	if r, ok := errors.AsType[*refusal](err); ok {
		status = r.Code
	}
	said := strings.ToLower(err.Error())
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(said, phrase) })
	}
	code := transcript.FailModel
	switch {
	case status == codeLoginNeeded, status == http.StatusUnauthorized, says("api key", "api-key", "unauthorized", "authentication"):
		code = transcript.FailLoggedOut
	case status == http.StatusTooManyRequests, says("rate limit", "quota", "usage limit"):
		code = transcript.FailOutOfQuota
	case says("context length", "context window", "prompt is too long", "maximum number of tokens"):
		code = transcript.FailContextFull
	case says("fetch failed", "econnrefused", "enotfound", "cannot connect", "unable to connect"):
		code = transcript.FailUnreachable
	case status == http.StatusBadRequest:
		code = transcript.FailRejected
	}
	return agent.Failure(code, c.program.title, c.loginCommand(), err.Error())
}
