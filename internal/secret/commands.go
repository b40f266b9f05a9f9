package secret

import "strings"

// A passwordFlag is a flag that takes a password in some programs, and anything else in others.
type passwordFlag struct {
	flags    string // Apart by spaces.
	programs []string
	attached bool   // Only what follows with no space is the password.
	after    string // If set, the password follows one of these bytes, and a user's name comes first.
}

var passwordFlags = []passwordFlag{
	{flags: "-u --user -U --proxy-user", programs: []string{"curl "}, after: ":"},
	{flags: "-a --auth", programs: []string{"http ", "https ", "xh "}, after: ":"},
	{flags: "-u", programs: []string{"lftp "}, after: ","},
	{flags: "-U --user", programs: []string{"smbclient ", "rpcclient "}, after: "%"},
	{flags: "-p", programs: []string{"mysql", "mariadb", "7z ", "7za ", "rar "}, attached: true},
	{flags: "-p", programs: []string{" login ", "sshpass", "mongo", "cqlsh ", "cypher-shell ", "-keychain ", "twine "}},
	{flags: "-P", programs: []string{"sqlcmd ", "bcp ", "mosquitto_", "zip ", "ipmitool "}}, //nolint:misspell // The program is called so.
	{flags: "-a", programs: []string{"redis-cli ", "valkey-cli "}},
	{flags: "-w", programs: []string{"ldapsearch ", "ldapadd ", "ldapmodify ", "ldapwhoami ", "security add-"}},
	{flags: "-N -P", programs: []string{"ssh-keygen "}},
	{flags: "-k", programs: []string{"openssl enc ", "openssl aes"}},
	{flags: "-b --body", programs: []string{"gh secret set "}},
}

func commandFinders() []finder {
	finders := []finder{
		{"echo ", false, findPipedPassword},
		{"htpasswd -b", false, findLastArgument(4)}, {"htpasswd -cb", false, findLastArgument(4)}, {"htpasswd -nb", false, findLastArgument(4)}, {"htpasswd -Bb", false, findLastArgument(4)},
		{"rabbitmqctl add_user ", false, findLastArgument(4)}, {"mc alias set ", false, findLastArgument(7)},
		{" -b ", false, func(sc *scanner, i int) { findCookiesAfter(sc, i+len(" -b")) }},
		{"vault login ", false, findInArgument("")}, {"cargo login ", false, findInArgument("")},
		{"ConvertTo-SecureString ", true, findInArgument("")}, {"/user:", true, findInArgument("")},
		{"sqlplus ", false, findInArgument("/")},
		{"identified by ", true, findAfterSQL}, {"_password by ", true, findAfterSQL},
	}
	for call := range strings.FieldsSeq("auth=( auth( credential( credentials( login( jwt.sign( jwt.verify( jwt.encode( jwt.decode(") {
		finders = append(finders, finder{call, true, func(sc *scanner, i int) { findSecondArgument(sc, i+len(call)) }})
	}
	for _, f := range passwordFlags {
		for flag := range strings.FieldsSeq(f.flags) {
			finders = append(finders, finder{trigger: " " + flag, find: func(sc *scanner, i int) { f.find(sc, i, i+1+len(flag)) }})
		}
	}
	return finders
}

// commandBefore returns as much of a shell command as precedes s[i], over continued lines.
func commandBefore(s string, i int) string {
	before := tail(s[:i+1], 2*glance)
	for j := len(before) - 1; j > 0; j-- {
		if c := before[j]; c == '\n' && before[j-1] != '\\' || oneOf(c, "|&;") && at(before, j+1) == ' ' && oneOf(before[j-1], " |&") {
			return before[j:]
		}
	}
	return before
}

func (f passwordFlag) find(sc *scanner, flag, end int) {
	s := sc.s
	start := skip(s, end, " =")
	if f.attached && start > end || at(s, start) == '-' || start == end && end-flag > 3 {
		return
	}
	command := commandBefore(s, flag)
	if !containsAny(command, f.programs...) || containsAny(command, " ssh ", " run ") && !containsAny(tail(command, 40), f.programs...) && f.after == "" || strings.Contains(command, "sshpass -p") {
		return
	}
	word := shellWord(s, start)
	if f.after != "" {
		user := upTo(s[word.Start:word.End], f.after)
		if len(user) >= 20 && looksRandom(user) && word.Start+len(user) < word.End { // Some services take a key as the user.
			sc.hide(word.Start, word.Start+len(user))
		}
		word.Start = min(word.End, word.Start+len(user)+1)
		if oneOf(at(s, word.Start), `"'`) {
			word = shellWord(s, word.Start)
		}
	}
	isPorts := strings.Contains(s[word.Start:word.End], ":") && strings.Trim(s[word.Start:word.End], "0123456789:.") == ""
	if !isPorts {
		sc.hideArgument(word)
	}
}

func (sc *scanner) hideArgument(word Span) {
	if value := sc.s[word.Start:word.End]; len(value) >= 3 && !isPlaceholder(value) {
		sc.hide(word.Start, word.End)
	}
}

// shellWord returns the argument that begins at s[i], without its quotes.
func shellWord(s string, i int) Span {
	s = head(s, i+4*glance)
	if value, ok := quoted(s, i); ok {
		return value
	}
	return Span{i, i + len(trimClosers(upTo(s[i:], " \t\r\n")))}
}

// findInArgument finds a password in the argument that follows a trigger. If a separator is
// given, the argument is as in user/password@host.
func findInArgument(separator string) func(*scanner, int) {
	return func(sc *scanner, i int) {
		s := head(sc.s, i+glance)
		start := i + strings.IndexByte(s[i:], ' ') + 1
		if strings.HasPrefix(s[start:], "login ") {
			start += len("login ")
		}
		word := shellWord(s, start)
		if _, rest, ok := strings.Cut(s[word.Start:word.End], separator); ok && start > i && at(s, start) != '-' {
			if word.Start = word.End - len(rest); separator != "" {
				word.End = word.Start + len(upTo(rest, "@"))
			}
			if word.Start > start || isMixed(rest) || len(rest) >= 20 {
				sc.hideArgument(word)
			}
		}
	}
}

// findSecondArgument finds the password in a call such as login("user", "…").
func findSecondArgument(sc *scanner, first int) {
	s := head(sc.s, first+glance)
	comma := first + len(upTo(s[first:], ",()\n"))
	if value, ok := quoted(s, skip(s, comma+1, " ")); ok && at(s, comma) == ',' && passwordSecret.fits(s[value.Start:value.End], literal) {
		sc.hide(value.Start, value.End)
	}
}

// findPipedPassword finds what echo gives to a program that reads a password.
func findPipedPassword(sc *scanner, i int) {
	s := sc.s
	start := skip(s, i+len("echo"), " ")
	if hasAnyPrefix(s[start:], "-n ", "-e ") {
		start += len("-n ")
	}
	word := shellWord(s, start)
	pipe := skip(s, word.End, `\"' `)
	if at(s, pipe) == '|' && containsAny(upTo(head(s[pipe:], glance), "\n;&"), "--password-stdin", "--with-token", "sudo -S", "chpasswd", "passwd --stdin", "secret create", "secret set") {
		sc.hideArgument(word)
	}
}

// findLastArgument finds the password that ends a command of at least so many words.
func findLastArgument(least int) func(*scanner, int) {
	return func(sc *scanner, i int) {
		command := strings.TrimRight(upTo(head(sc.s[i:], glance), "\n|>"), " \r")
		command, _, _ = strings.Cut(command, " && ")
		if words := strings.Fields(command); len(words) >= least {
			sc.hideArgument(shellWord(sc.s, i+strings.LastIndex(command, words[len(words)-1])))
		}
	}
}

func findAfterSQL(sc *scanner, i int) {
	if value, ok := quoted(head(sc.s, i+glance), i+strings.IndexByte(sc.s[i:], ' ')+len(" by ")); ok && at(sc.s, value.Start-1) != '`' {
		sc.hideArgument(value)
	}
}
