package agent

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpproxy"
)

// HTTPClient returns a new client with the launch's proxy settings, not the daemon's.
// It follows no redirect, so that secrets go only where the user has said.
func (l Launch) HTTPClient() *http.Client {
	variable := func(name string) string { return cmp.Or(l.Env.Get(name), l.Env.Get(strings.ToLower(name))) }
	proxyFor := (&httpproxy.Config{HTTPProxy: variable("HTTP_PROXY"), HTTPSProxy: variable("HTTPS_PROXY"), NoProxy: variable("NO_PROXY")}).ProxyFunc()
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.Proxy = func(r *http.Request) (*url.URL, error) { return proxyFor(r.URL) }
	return &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}
