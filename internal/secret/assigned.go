package secret

import "strings"

// An assignment is a name that a secret may have, where it stands in a text.
type assignment struct {
	*scanner
	start, end int
	kind       kind
}

// findNamed finds the value that goes with the name around a stem.
func findNamed(sc *scanner, stem int) {
	s := sc.s
	end := runEnd(head(s, stem+longestName), stem, urlSafe)
	if at(s, end) == '.' && hasAnyPrefix(s[end:], ".value", ".prod", ".dev") {
		end = runEnd(head(s, end+12), end+1, "")
	}
	if !oneOf(at(s, end), "=: \t\r\n\"'`\\]>,(*?%<") {
		return
	}
	a := assignment{scanner: sc, start: runStart(s, stem, longestName, "_-."), end: end}
	if at(s, a.start-1) == '\\' && a.start < stem { // An escaped line feed.
		a.start++
	}
	if a.kind = kindOf(a.name()); a.kind != noSecret && !a.meansSomethingElse() {
		a.find()
	}
}

func (a assignment) name() string { return a.s[a.start:a.end] }
func (a assignment) isFlag() bool { return a.s[a.start] == '-' }

// meansSomethingElse holds for a test's verdict, the working folder, and two letters in packed data.
func (a assignment) meansSomethingElse() bool {
	name := a.name()
	return name == "PASS" && at(a.s, a.end) != '=' || strings.EqualFold(name, "pwd") && at(a.s, skip(a.s, a.end, `=: "`)) == '/' || strings.HasSuffix(name, "Pw") && !all(name, isLetter) || name == "Pw"
}

// isVariable holds for a name in capitals, as the environment has them.
func (a assignment) isVariable() bool { return a.name() == strings.ToUpper(a.name()) }

// beginsLine reports whether only a margin precedes the name: indentation, a line's
// number or its file's name, the sign of a diff, a list or a comment.
func (a assignment) beginsLine() bool {
	before := lineBefore(a.s, a.start)
	margin := strings.TrimRight(strings.TrimSuffix(before, "export "), " \t+-#>→|")
	return all(strings.TrimSpace(margin), isDigit) || strings.HasSuffix(margin, ":") && !strings.Contains(margin, " ") && (margin == before || isDigit(at(margin, len(margin)-2)))
}

func (a assignment) find() {
	s := a.s
	closed := skip(s, a.end, "\"'`\\]*")
	operator := skip(s, closed, " \t")
	if isDigit(at(s, operator)) && at(s, operator+1) == ':' { // As in "Unseal Key 1:".
		operator++
	}
	switch rest := s[operator:]; {
	case a.findInPair(closed):
	case hasAnyPrefix(rest, "==", "::", "://"):
		if value, ok := quoted(head(s, operator+glance), skip(s, operator, "= ")); ok && rest[0] == '=' {
			a.offer(value, uncertain)
		}
	case hasAnyPrefix(rest, "||=", "??="):
		a.findAssigned(operator, operator+3)
	case hasAnyPrefix(rest, ":=", "=>", "?=", ":-"):
		a.findAssigned(operator, operator+2)
	case hasAnyPrefix(rest, "=", ":"):
		a.findAssigned(operator, operator+1)
	case hasAnyPrefix(rest, "%3D", "%3d"):
		a.offer(Span{operator + 3, runEnd(head(s, operator+glance), operator+3, "_-.")}, uncertain)
	case at(s, a.start-1) == '<', at(s, a.start-1) == ':' && at(s, runStart(s, a.start-1, 16, "")-1) == '<':
		a.findInElement()
	case hasAnyPrefix(rest, ",", "("):
		a.findArgument(closed, operator)
	case operator > closed:
		a.findAfterSpace(operator)
	}
}

// offer hides a value if it fits the name, and reports whether it does.
func (a assignment) offer(value Span, c certainty) bool {
	fits := value.Start < value.End && a.kind.fits(a.s[value.Start:value.End], c)
	if fits {
		a.hide(value.Start, value.End)
	}
	return fits
}

// offerQuoted reports whether a string begins at s[i], and hides it if it fits the name.
func (a assignment) offerQuoted(i int, c certainty) bool {
	seen, ok := quoted(head(a.s, i+glance), i)
	if ok && a.kind.fits(a.s[seen.Start:seen.End], c) {
		whole, _ := quoted(a.s, i)
		a.hide(whole.Start, whole.End)
	}
	return ok
}

// findInPair finds the value of a pair such as {"name": "TOKEN", "value": "…"}, in any syntax.
func (a assignment) findInPair(closed int) bool {
	s := a.s
	label := strings.ToLower(strings.TrimRight(tail(s[:a.start], 24), "\"'\\:=> "))
	if !hasAnySuffix(label, "name", "key", "variable") || len(label) == len(tail(s[:a.start], 24)) {
		return false
	}
	if at(s, closed) == '>' && closed > a.end { // As in <property name="password">.
		return a.offer(Span{closed + 1, closed + 1 + len(upTo(head(s[closed+1:], 16*glance), "<\n"))}, literal)
	}
	next := closed
	if strings.HasPrefix(s[next:], "</") {
		next = runEnd(s, next+2, "") + 1
	}
	next = skip(s, min(next, len(s)), ", \t\r\n\"'\\<{0123456789→+")
	end := runEnd(head(s, next+16), next, "")
	if word := strings.ToLower(s[next:end]); !strings.HasSuffix(word, "value") && word != "string" && word != "default" {
		return false
	}
	operator := skip(s, end, "\"'\\ ")
	if !oneOf(at(s, operator), ":=>") {
		return false
	}
	start := skip(s, operator+1, " ")
	if s[operator] == '>' {
		a.offer(Span{start, start + len(upTo(head(s[start:], 16*glance), "<"))}, literal)
	} else if !a.offerQuoted(start, literal) {
		a.offerWord(start, " \t\r\n", literal)
	}
	return true
}

func (a assignment) findInElement() {
	s := a.s
	tag := upTo(head(s[a.end:], glance/2), "<>")
	if at(s, a.end+len(tag)) != '>' {
		return
	}
	start := skip(s, a.end+len(tag)+1, " \t\r\n")
	if strings.EqualFold(head(s[start:], len("<value>")), "<value>") {
		start += len("<value>")
	}
	content, isData := strings.CutPrefix(head(s[start:], 16*glance), "<![CDATA[")
	value := upTo(content, "<")
	if isData {
		start += len("<![CDATA[")
		value, _, _ = strings.Cut(content, "]]>")
	}
	if isData || strings.HasPrefix(content[len(value):], "</") {
		a.offer(Span{start, start + len(strings.TrimSpace(value))}, literal)
	}
}

// findArgument finds the value in setPassword("…"), setenv("TOKEN", "…") or ["--password", "…"].
func (a assignment) findArgument(closed, operator int) {
	start := skip(a.s, operator+1, " ")
	switch isCall := a.s[operator] == '('; {
	case isCall && hasAnyPrefix(strings.ToLower(a.name()[strings.LastIndexByte(a.name(), '.')+1:]), "set", "with", "password"), !isCall && (a.isFlag() || at(a.s, a.start-1) == '#') && closed > a.end:
		a.offerQuoted(start, literal)
	case isCall || closed > a.end:
		a.offerQuoted(start, uncertain)
	}
}

// findAfterSpace finds a value that no operator announces, as after a flag, in .netrc, in SQL or in a sentence.
func (a assignment) findAfterSpace(start int) {
	s := a.s
	word := s[start:runEnd(head(s, start+16), start, "")]
	next := skip(s, start+len(word), " ")
	switch before := tail(s[:a.start], glance/2); {
	case at(s, start) == '-', strings.EqualFold(a.name(), "pass"), !oneOf(s[a.end], " \t") && !oneOf(s[a.end], "*`"):
	case a.isFlag():
		if !a.offerQuoted(start, literal) && !isCommonWord(upTo(head(s[start:], glance), " \r\n")) {
			a.offerWord(start, " \t\r\n", literal)
		}
	case word == "string" && at(s, next) == '=':
		a.offerQuoted(skip(s, next+1, " "), literal)
	case word == "is" || word == "to" || word == "was" || word == "provided" || at(s, start) == '|':
		if start = skip(s, start+len(word), " :|"); !a.offerQuoted(start, quotedIn(s, start)) {
			a.offerWord(start, " \t\r\n", uncertain)
		}
	case word == "for" && a.kind == passwordSecret: // As in "the password for staging is …".
		clause := upTo(head(s[start:], 64), "\n")
		if i := max(strings.Index(clause, " is "), strings.Index(clause, ": ")); i >= 0 {
			if start = skip(s, start+i+len(upTo(clause[i+1:], " "))+1, " "); !a.offerQuoted(start, uncertain) {
				a.offerWord(start, " \t\r\n", uncertain)
			}
		}
	case a.name() == "password" && !isCommonWord(upTo(head(s[start:], glance), " \r\n")) && isNetrc(before),
		hasAnySuffix(before, "ENV ", "#define ", "setenv ", "setx ", "set -x ", "set -gx ") || a.name() == "requirepass" || a.name() == "masterauth":
		if !a.offerQuoted(start, literal) {
			a.offerWord(start, " \t\r\n", literal)
		}
	case a.kind == passwordSecret && oneOf(at(s, start), `"'`) && (a.isVariable() || a.beginsLine() || containsAny(strings.ToLower(before), "with ", "encrypted ", "login ")):
		a.offerQuoted(start, literal)
	case !a.offerQuoted(start, uncertain) && (a.kind != maybeSecret || a.name() != "key"):
		a.offerWord(start, " \t\r\n", uncertain)
	}
}

// isNetrc reports whether a text ends as in "machine HOST login USER ".
func isNetrc(before string) bool {
	words := strings.Fields(before)
	n := len(words)
	return n >= 3 && words[n-2] == "login" && (words[n-3] == "default" || n >= 4 && words[n-4] == "machine") || n >= 2 && words[n-2] == "machine" && strings.Contains(words[n-1], ".")
}

// quotedIn tells how sure a sentence makes it that the string at s[i] is a value. Backticks also set off names.
func quotedIn(s string, i int) certainty {
	if at(s, i) == '`' {
		return uncertain
	}
	return literal
}

// findAssigned finds the value after an operator such as = or :.
func (a assignment) findAssigned(operator, after int) {
	s := a.s
	start := skip(s, after, " \t")
	if at(s, after) == '*' && at(s, after+1) == '*' { // Markdown's bold ends after the colon.
		start = skip(s, after+2, " ")
	}
	if opened := at(s, a.start-1); oneOf(opened, `"'`) && at(s, start) == opened && operator == a.end && s[operator] == ':' {
		a.offerWord(skip(s, start+1, " )"), "\r\n", uncertain) // The string is a prompt, such as "Password: ".
		return
	}
	if quote := at(s, start); oneOf(quote, `"'`) && oneOf(at(s, start+1), "+,)") && strings.Count(lineBefore(s, start), string(quote))%2 == 1 {
		return // The name ends a string, as in "TOKEN="+token.
	}
	if word := runEnd(head(s, start+16), start, "&"); s[operator] == ':' && word > start && strings.HasPrefix(s[word:], " = ") { // A type.
		start = word + len(" = ")
	}
	if oneOf(at(s, start), "bru@[") && oneOf(at(s, start+1), `"'`) {
		start++
	}
	if a.offerQuoted(start, literal) {
		return
	}
	tight, before := operator == a.end && start == after && s[operator] == '=', at(s, a.start-1)
	word := upTo(head(s[start:], glance), " \t\r\n")
	endsLine := oneOf(at(s, skip(s, start+len(word), " \t")), "\r\n#")
	switch {
	case s[operator] == ':' && endsLine && (word == "" || len(word) <= 2 && oneOf(word[0], "|>")):
		a.findOnNextLine(start+len(word), word != "")
	case tight && oneOf(before, "?&"):
		a.offerWord(start, " \t\r\n&#\"'<>)]\\", literal)
	case s[operator] == '=' && a.inConnectionString(start):
		if value := upTo(head(s[start:], glance), "}\n"); at(s, start) == '{' && !all(value[1:], isLetter) && !isReference(value[1:]) {
			a.offer(Span{start + 1, start + len(value)}, literal)
		} else {
			a.offerWord(start, ";\"\r\n", literal)
		}
	case tight && a.beginsLine() && (a.isVariable() || !oneOf(before, " \t")) && !strings.HasSuffix(word, ","):
		a.offerLine(start, literal)
	case tight && (a.isVariable() || a.isFlag()):
		if at(s, start+len(word)-1) == '\\' || strings.Contains(word, `\n`) {
			a.offerWord(start, " \t\r\n\\", literal)
		} else {
			a.offerWord(start, " \t\r\n", literal)
		}
	case a.kind == tokenSecret && s[operator] == ':' && oneOf(before, `"'`) && operator == a.end && strings.HasSuffix(word, string(before)): // A header.
		a.offerWord(start, " ", literal)
	case strings.EqualFold(a.name(), "credentials") && strings.HasPrefix(s[start+len(word):], " / "): // A user's name comes first.
		a.kind = passwordSecret
		a.offerWord(start+len(word)+len(" / "), " \t\r\n", uncertain)
	case a.beginsLine() && endsLine && !hasAnySuffix(word, ",", ";") && (s[operator] == ':' || !oneOf(before, " \t")) && after == operator+1 && !isExpression(word):
		a.offerLine(start, setting)
	default:
		a.offerWord(start, " \t\r\n", uncertain)
	}
}

// inConnectionString reports whether the name is one of several in a=b;c=d.
func (a assignment) inConnectionString(value int) bool {
	before := strings.TrimRight(lineBefore(a.s, a.start), " ")
	if strings.HasSuffix(before, ";") {
		return strings.Contains(before, "=") && !strings.Contains(before, " = ")
	}
	_, next, _ := strings.Cut(upTo(head(a.s[value:], glance), "\n"), ";")
	return hasAnyPrefix(strings.ToLower(strings.TrimSpace(next)), "server=", "host=", "database=", "uid=", "user id=", "user=", "data source=")
}

// findOnNextLine finds a value below its name: a block of YAML, or one word alone.
func (a assignment) findOnNextLine(i int, isBlock bool) {
	start := skip(a.s, i, " \t\r\n")
	line := strings.TrimRight(upTo(head(a.s[start:], 16*glance), "\n"), "\r ")
	switch {
	case strings.HasPrefix(line, dashes) || strings.HasSuffix(line, ":"):
	case isBlock:
		if a.offer(Span{start, start + len(line)}, literal) {
			a.hide(start, linesEnd(a.s, start+len(line)))
		}
	case !strings.Contains(line, " "):
		a.offer(Span{start, start + len(line)}, uncertain)
	}
}

// offerLine offers a value that has the rest of its line to itself, and so may have any character.
func (a assignment) offerLine(start int, c certainty) {
	if word := upTo(head(a.s[start:], glance), " \t\r\n"); a.kind.fits(strings.TrimSuffix(word, ";"), c) {
		a.hide(start, start+len(upTo(a.s[start:], " \t\r\n")))
	}
}

// offerWord offers a value with no quotes. It ends at a stop, or with the string or the brackets that it stands in.
func (a assignment) offerWord(start int, stops string, c certainty) {
	s := a.s
	if opened := at(s, a.start-1); oneOf(opened, "\"'`") {
		stops += string(opened)
	}
	word := trimClosers(upTo(head(s[start:], glance), stops))
	if c == uncertain { // In code or a list, much may follow with no space.
		first := upTo(word, ",;&<\\\"'`")
		if a.kind != passwordSecret || isExpression(first) || isPlaceholder(first) || strings.ContainsAny(word[len(first):], `:=."`) {
			word = trimClosers(first)
		}
		word = strings.TrimSuffix(word, ".")
	}
	if a.kind.fits(word, c) {
		if len(word) > glance-8 {
			word = trimClosers(upTo(s[start:], stops))
		}
		a.hide(start, start+len(word))
	}
}

// trimClosers returns a word without what only ends the list, the string or the brackets around it.
func trimClosers(word string) string { return strings.TrimRight(word, ",;)]}\"'`\\") }

// quoted returns the content of the string that begins at s[i], if one does. Its quotes
// may be escaped, as when it lies within another. One that is never closed ends with its line.
func quoted(s string, i int) (content Span, ok bool) {
	start := skip(s, i, `\`) + 1
	if !oneOf(at(s, start-1), "\"'`") {
		return content, false
	}
	quote, escapes := s[start-1], start-1-i
	if at(s, start) == quote && at(s, start+1) == quote && escapes == 0 {
		start += 2
	}
	end, slashes := start, 0
	for ; end < len(s) && s[end] != '\n' && s[end] != '\r'; end++ {
		if s[end] == quote && slashes%(2*escapes+2) == escapes {
			if at(s, end+1) != quote || escapes > 0 || end == start || !isAlnum(at(s, end+2)) { // SQL and YAML double a quote.
				return Span{start, end - escapes}, true
			}
			end++
		}
		if slashes++; s[end] != '\\' {
			slashes = 0
		}
	}
	return Span{start, end}, true
}
