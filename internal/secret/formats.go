package secret

import (
	"slices"
	"strings"
)

func formatFinders() []finder {
	finders := []finder{
		{"://", false, findInURL}, {"@tcp(", false, findInDSN}, {"@unix(", false, findInDSN}, {":5432:", false, findInPgpass},
		{"-----BEGIN ", false, findPrivateKey}, {"-----END ", false, findEndOfPrivateKey}, {"Private-Lines: ", false, findPuttyKey},
		{"LS0tLS1CRUdJTi", false, findEncodedPrivateKey}, {"eyJ", false, findJWT},
		{"bearer ", true, findBearer}, {"authorization", true, findAuthorization}, {"cookie", true, findCookies},
		{"data:\n", false, findSecretData}, {"Data:\n", false, findSecretData},
	}
	for _, hook := range []string{
		"hooks.slack.com/services/", "hooks.slack.com/workflows/", "hooks.slack.com/triggers/",
		"discord.com/api/webhooks/", "discordapp.com/api/webhooks/", "webhook.office.com/webhookb2/",
	} {
		finders = append(finders, finder{trigger: hook, find: func(sc *scanner, i int) {
			if end := runEnd(sc.s, i+len(hook), "/_-@+"); end-i-len(hook) >= 30 {
				sc.hide(i, end)
			}
		}})
	}
	return finders
}

func findJWT(sc *scanner, start int) {
	s := sc.s
	if !startsWord(s, start) {
		return
	}
	header := runEnd(s, start, urlSafe)
	if header-start >= 10 && hasAnyPrefix(s[header:], ".ey", "..") {
		sc.hide(start, start+len(strings.TrimRight(s[start:runEnd(s, header, "_-.")], ".")))
	} else {
		sc.next = max(sc.next, header)
	}
}

const credentialSymbols = "_-.~+/=:%|!"

func findBearer(sc *scanner, i int) {
	start := skip(sc.s, i+len("bearer"), " ")
	if value := head(sc.s[start:], glance); !isPlaceholder(value[:runEnd(value, 0, credentialSymbols)]) && looksRandom(value[:runEnd(value, 0, credentialSymbols)]) {
		sc.hideRun(start, credentialSymbols)
	}
}

// hideRun hides the letters, digits and symbols from start on, without the end of a sentence.
func (sc *scanner) hideRun(start int, symbols string) {
	sc.hide(start, start+len(strings.TrimRight(sc.s[start:runEnd(sc.s, start, symbols)], ".:!")))
}

// findAuthorization finds the credentials of that header, whatever their scheme.
func findAuthorization(sc *scanner, i int) {
	s, name := sc.s, i+len("authorization")
	start := skip(s, name, "\"'`\\]:=>,[ \t")
	if !strings.ContainsAny(s[name:start], ":=,\"'") {
		return
	}
	least := 0
	if scheme := runEnd(head(s, start+24), start, "-"); at(s, scheme) == ' ' && !looksRandom(s[start:scheme]) {
		if slices.Contains([]string{"basic", "bearer", "token"}, strings.ToLower(s[start:scheme])) {
			least = 8
		}
		start = skip(s, scheme, " ")
	}
	value := s[start:runEnd(head(s, start+glance), start, credentialSymbols)]
	isParameter := strings.Contains(strings.TrimRight(value, "="), "=") || at(s, start+len(value)) == '"' && strings.HasSuffix(value, "=") && isAlnum(at(s, start+len(value)+1))
	isWord := all(value, isLetter) && value[min(1, len(value)):] == strings.ToLower(value[min(1, len(value)):])
	if !isParameter && !isPlaceholder(value) && !isExpression(value) && (looksRandom(value) || least > 0 && len(value) >= least && !isWord || isMixed(value)) {
		sc.hideRun(start, credentialSymbols)
	}
}

// findCookies finds the values of a Cookie or Set-Cookie header that could stand for a login.
func findCookies(sc *scanner, i int) { findCookiesAfter(sc, i+len("cookie")) }

func findCookiesAfter(sc *scanner, name int) {
	s := sc.s
	start := skip(s, name, "\"'\\:=[ ")
	if !strings.ContainsAny(s[name:start], ":=\"'") {
		return
	}
	for {
		equals := runEnd(head(s, start+64), start, "_-.")
		if at(s, equals) != '=' {
			return
		}
		value := upTo(head(s[equals+1:], 16*glance), "; \r\n\"'\\")
		end := equals + 1 + len(value)
		if name := strings.ToLower(s[start:equals]); !isPlaceholder(value) && (looksRandom(value) || containsAny(name, "sess", "sid", "auth", "token") && isMixed(value)) {
			sc.hide(equals+1, end)
		}
		if sc.next = max(sc.next, end); at(s, end) != ';' {
			return
		}
		start = skip(s, end+1, " ")
	}
}

// findInURL finds the password in a URL, or a token that stands in for its user.
func findInURL(sc *scanner, colon int) {
	start := colon + len("://")
	rest := upTo(head(sc.s[start:], 4*glance), " \t\r\n\"`")
	if next := strings.Index(rest, "://"); next >= 0 {
		rest = rest[:next]
	}
	user := upTo(rest, ":/?#")
	if at(rest, len(user)) != ':' {
		if token, _, ok := strings.Cut(user, "@"); ok && len(token) >= 20 && looksRandom(token) {
			sc.hide(start, start+len(token))
		}
		return
	}
	// People do not escape a password, so it may have any character. But what begins with a port is none.
	password := rest[len(user)+1:]
	port := skip(password, 0, "0123456789")
	if strings.HasPrefix(user, "[") || port > 0 && port <= 5 && oneOf(at(password, port), "/?#,')]>\\") {
		return
	}
	end := strings.IndexByte(password, '@')
	if end < 0 {
		return
	}
	hostEnds := ",'"
	if hasAnySuffix(sc.s[:colon], "http", "https") { // Their paths often have an @.
		hostEnds += "/?"
	}
	for i := end + 1; i < len(password) && !oneOf(password[i], hostEnds); i++ {
		if password[i] == '@' {
			end = i
		}
	}
	if password = password[:end]; !isReference(password) && !isFiller(password) && !isTemplate(user) {
		if len(user) >= 20 && looksRandom(user) {
			sc.hide(start, start+len(user))
		}
		sc.hide(start+len(user)+1, start+len(user)+1+end)
	}
}

// isTemplate holds for a user's name that is really a host whose port is still to be filled in.
func isTemplate(user string) bool { return user == "localhost" || strings.HasSuffix(user, "${") }

// findInDSN finds the password in user:password@tcp(host).
func findInDSN(sc *scanner, end int) {
	before := tail(sc.s[:end], glance/2)
	before = before[strings.LastIndexAny(before, " \t\n\"'`")+1:]
	if _, password, ok := strings.Cut(before, ":"); ok && !strings.HasPrefix(password, "//") && !isReference(password) {
		sc.hide(end-len(password), end)
	}
}

// findInPgpass finds the password in host:port:database:user:password.
func findInPgpass(sc *scanner, port int) {
	start := port + len(":5432:")
	rest := upTo(head(sc.s[start:], glance), " \r\n")
	if fields := strings.SplitN(rest, ":", 3); len(fields) == 3 && !all(fields[0], isDigit) && !isPlaceholder(fields[2]) {
		sc.hide(start+len(rest)-len(fields[2]), start+len(strings.TrimRight(rest, `"'`)))
	}
}

// findSecretData finds the values of a Kubernetes Secret, whose names may say nothing.
func findSecretData(sc *scanner, i int) {
	s := sc.s
	start := i + len("data:\n")
	name := runStart(s, i, 8, "")
	if s[name:i] != "" && s[name:i] != "string" {
		return
	}
	depth := len(lineBefore(s, name))
	var values []Span
	for start < len(s) && skip(s, start, " ")-start > depth && len(values) < 64 {
		line := upTo(s[start:], "\n")
		name, value, ok := strings.Cut(line, ": ")
		if !ok {
			name, value = "", strings.TrimLeft(line, " ")
		}
		if len(value) >= 4 && !isReference(strings.Trim(value, `"'`)) && !strings.HasSuffix(name, "data") {
			values = append(values, Span{start + len(line) - len(value), start + len(line)})
		}
		if start = min(len(s), start+len(line)+1); strings.HasSuffix(line, "ata:") {
			return // This is no flat list of values.
		}
	}
	before := tail(s[:i], 2*glance)
	if strings.Contains(before[strings.LastIndex(before, "---")+1:], "kind: Secret\n") || strings.HasPrefix(s[skip(s, start, " "):], "kind: Secret\n") {
		for _, value := range values {
			sc.hide(value.Start, value.End)
		}
	}
}
