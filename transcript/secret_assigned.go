package transcript

import (
	"strings"

	"github.com/threadls/threadls/internal/text"
)

// findAssigned finds a value after the = or : that follows a name such as API_KEY.
func findAssigned(s string, operator int) span {
	nameEnd := operator
	for nameEnd > max(0, operator-32) && closesName(s[nameEnd-1]) {
		nameEnd--
	}
	if nameEnd == 0 || strings.IndexByte("ntdyehsl", s[nameEnd-1]|0x20) < 0 { // How the names of secrets end.
		return span{}
	}
	nameStart := nameEnd
	for nameStart > 0 && (isWord(s[nameStart-1]) || s[nameStart-1] == '-') {
		nameStart--
	}
	name := s[nameStart:nameEnd]
	kind := secretKindOf(name)
	if kind == noSecret {
		return span{}
	}

	rest := s[operator+1:]
	if strings.HasPrefix(s[operator:], ":=") || strings.HasPrefix(s[operator:], "=>") {
		rest = rest[1:]
	}
	rest = strings.TrimLeft(rest, " \t")
	stops, quoted := " \t\r\n\"'`\\,;&<>)}", false
	if quote := strings.TrimPrefix(rest, `\`); quote != "" && strings.IndexByte("\"'`", quote[0]) >= 0 {
		rest, stops, quoted = quote[1:], "\r\n\\"+quote[:1], true
	}
	start := len(s) - len(rest)
	value := upTo(text.Head(rest, glance), stops)
	inShell := s[operator] == '=' && nameEnd == operator && start == operator+1 && (name == strings.ToUpper(name) || name[0] == '-')
	literal := quoted || inShell || isSetting(s[operator:start], value, rest[len(value):], kind)
	if !quoted && isExpression(value) || !kind.fits(value, literal) {
		return span{}
	}
	return span{start, start + len(upTo(rest, stops))}
}

func closesName(c byte) bool { return c == ' ' || c == '"' || c == '\'' || c == '\\' || c == ']' }

// isSetting reports whether an unquoted value is more likely a line of YAML or
// INI than the name of a variable or a type.
func isSetting(operator, value, after string, kind secretKind) bool {
	least := 32
	switch {
	case operator == ": " && kind == passwordSecret:
		least = 0
	case operator == ": ":
		least = 12
	}
	endsLine := after == "" || after[0] == '\n' || after[0] == '\r'
	return endsLine && len(value) >= least && strings.ContainsAny(value, "0123456789")
}

// A secretKind is what a name says about its value.
type secretKind int

const (
	noSecret    secretKind = iota
	maybeSecret            // Such as CACHE_KEY.
	tokenSecret
	passwordSecret
)

var secretNames = []struct {
	kind    secretKind
	endings []string
}{
	{passwordSecret, []string{"password", "passwd", "passphrase", "_pass", "_pwd"}},
	{tokenSecret, []string{"token", "secret", "apikey", "api_key", "api-key", "secretkey", "secret_key", "accesskey", "access_key", "privatekey", "private_key"}},
	{maybeSecret, []string{"_key", "accountkey", "_auth", "credential", "credentials"}},
}

func secretKindOf(name string) secretKind {
	for _, names := range secretNames {
		for _, ending := range names.endings {
			if at := len(name) - len(ending); at >= 0 && name[at+1]|0x20 == ending[1] && strings.EqualFold(name[at:], ending) {
				return names.kind
			}
		}
	}
	return noSecret
}

// fits reports whether value looks like a secret of this kind. Less is asked of
// a literal than of a word that could be the name of a variable.
func (k secretKind) fits(value string, literal bool) bool {
	switch {
	case k == noSecret, isPlaceholder(value), strings.Contains(value, " "):
		return false
	case !literal, k == maybeSecret:
		return looksRandom(value)
	case k == passwordSecret:
		return len(value) >= 6
	}
	return len(value) >= 20 || len(value) >= 8 && strings.ContainsAny(value, "0123456789")
}

// isPlaceholder reports whether value stands for a secret, or says where one is.
func isPlaceholder(value string) bool {
	lower := strings.ToLower(value)
	isName := secretKindOf(value) != noSecret && !strings.ContainsAny(value, "0123456789")
	isPath := strings.HasPrefix(value, "/") && value == lower || strings.HasPrefix(value, "./") || strings.HasPrefix(value, "~/")
	return isName || isPath || strings.Trim(lower, "x*.") == "" || strings.IndexByte("$<{%[=:", value[0]) >= 0 ||
		strings.Contains(value, "${") || strings.Contains(value, "://") || strings.HasPrefix(lower, "your")
}

// isExpression reports whether an unquoted value is a call, an index or a field.
func isExpression(value string) bool {
	return strings.ContainsAny(value, "([{") || strings.Contains(value, ".") && len(value) < 40 && runEnd(value, 0, "_.") == len(value)
}
