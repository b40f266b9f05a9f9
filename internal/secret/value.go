package secret

import "strings"

// A certainty is how sure its place makes it that some text is a value.
type certainty int

const (
	uncertain certainty = iota // It could be code or prose.
	setting                    // It ends a line that could be one of YAML or INI, or of code.
	literal                    // It is quoted, or stands where code cannot.
)

// fits reports whether a value looks like a secret of this kind.
func (k kind) fits(value string, c certainty) bool {
	value = head(value, glance)
	return k != noSecret && k.hasShape(value, c) && !isPlaceholder(value) && (c == literal || !isExpression(value))
}

func (k kind) hasShape(value string, c certainty) bool {
	switch spaced := strings.ContainsAny(value, " \t"); {
	case spaced:
		return c == literal && (k == passwordSecret || k == tokenSecret && hasDigit(value)) && !isSentence(value)
	case k == maybeSecret:
		return looksRandom(value) && !isPath(value) || c == literal && len(value) >= 12 && isBase64(value) && strings.HasSuffix(value, "=")
	case k == tokenSecret && c == literal:
		return len(value) >= 8 && hasDigit(value) || len(value) >= 12 && !isName(value) || len(value) >= 20
	case k == tokenSecret:
		return looksRandom(value) || c == setting && len(value) >= 10 && isMixed(value) || len(value) >= 32 && isName(value) && turnsOften(value)
	case c == literal:
		return len(value) >= 4 && !isCommonWord(value)
	}
	isWord := len(value) >= 5 && all(value, isLetter) && !isUpper(value[0]) && !isCommonWord(value)
	return isMixed(value) || looksRandom(value) || c == setting && (isWord && value == strings.ToLower(value) || len(value) >= 4 && all(value, isDigit) || len(value) >= 6 && hasSymbol(value))
}

// looksRandom reports whether s has a stretch of letters and digits that no one would choose as a name.
func looksRandom(s string) bool {
	s = head(s, glance)
	changes, turns, digits, word, longest := 0, 0, 0, 0, 0
	for i := range len(s) {
		if word++; !isAlnum(s[i]) {
			word = 0
		}
		longest = max(longest, word)
		if isDigit(s[i]) {
			digits++
		}
		if word > 1 && isDigit(s[i]) != isDigit(s[i-1]) {
			changes++
		}
		if word > 1 && isUpper(s[i]) && !isUpper(s[i-1]) {
			turns++
		}
	}
	mixesCase := longest >= 12 && 5*(turns+changes) >= len(s)+5
	return len(s) >= 16 && (changes >= 4 || longest >= 16 && digits >= 4 || mixesCase) || longest >= 32 && (digits > 0 || turns == 0)
}

// turnsOften reports whether s has runs of capitals among its small letters, as few names do.
func turnsOften(s string) bool {
	runs := 0
	for i := range len(s) {
		if isUpper(s[i]) && isUpper(at(s, i+1)) && isLetter(at(s, i-1)) && !isUpper(s[i-1]) {
			runs++
		}
	}
	return runs >= 3
}

// isMixed reports whether a word has letters with digits or symbols, as passwords do and few names.
func isMixed(s string) bool {
	isType := hasAnyPrefix(strings.ToLower(s), "uint", "int", "float", "utf", "base", "sha", "md5", "oauth", "argon", "pbkdf", "aes", "varchar", "nvarchar")
	isSize := isDigit(at(s, 0)) && all(strings.TrimLeft(s, "0123456789.+-"), func(c byte) bool { return isLetter(c) && !isUpper(c) })
	hasLetter := strings.ContainsFunc(s, func(r rune) bool { return r > 0x7f || isLetter(byte(r)) })
	return len(s) >= 6 && hasLetter && (hasDigit(s) || hasSymbol(strings.Trim(s, "!*&"))) && (!isType || !isName(s)) && !isSize && !isPath(s)
}

func hasSymbol(s string) bool { return strings.ContainsAny(s, "!@#$%^&*+~") }

func isName(s string) bool   { return runEnd(s, 0, "_-.") == len(s) }
func isBase64(s string) bool { return runEnd(s, 0, base64) == len(s) }

func isPath(s string) bool {
	isFile := hasAnySuffix(s, ".json", ".pem", ".key", ".txt", ".yaml", ".yml", ".go", ".ts", ".js", ".py", ".md", ".png", ".jpg", ".html", ".p12", ".crt")
	return isFile || hasAnyPrefix(s, "./", "../", "~/", `C:\`, "/home/", "/Users/", "/tmp/", "/var/") || strings.HasPrefix(s, "/") && s == strings.ToLower(s)
}

// isPlaceholder reports whether a value stands for a secret, or says where one is.
func isPlaceholder(value string) bool {
	lower := strings.ToLower(value)
	isAName := isName(value) && kindOf(value) != noSecret && !hasDigit(strings.ReplaceAll(value, "64", "")) && !isWeakPassword(lower)
	isURL := strings.Contains(head(value, 16), "://")
	return isFiller(value) || isReference(value) || isAName || isPath(value) || isURL || hasAnyPrefix(lower, "your", "(?", "[redacted", "redacted", "[hidden", "[filtered", "(sensitive", "enc[", "!vault", "!secret", "!ref") ||
		hasAnySuffix(lower, "_here", "-here") || strings.HasSuffix(value, "...") && len(value) < 12
}

// isWeakPassword holds for what people choose as a password, though it reads like the name of one.
func isWeakPassword(lower string) bool {
	return hasAnyPrefix(lower, "super", "top", "very") && all(lower, isLetter)
}

// isFiller holds for nothing, and for a row of stars or the like.
func isFiller(s string) bool { return strings.Trim(s, "xX*.•…#0_- ") == "" }

// isReference reports whether a value is a variable, or a gap in a template.
func isReference(s string) bool {
	if s == "" {
		return true
	}
	inner := strings.Trim(s, "$%{}<>[]:@#")
	isPlain := inner != "" && runEnd(inner, 0, "_-.: ") == len(inner) && !looksRandom(inner) && (!hasDigit(inner) || inner == strings.ToUpper(inner) || inner == strings.ToLower(inner) && strings.Contains(inner, "_"))
	switch s[0] {
	case '$':
		return isPlain || hasAnyPrefix(s, "${", "$(") || isExpression(s[1:])
	case '%':
		return isPlain && (len(s) == 2 || strings.HasSuffix(s, "%")) || hasAnyPrefix(s, "%s:", "%(", "%{", "%env(")
	case '<', '{', '[':
		return isPlain || hasAnyPrefix(s, "{{", "<|", "<%", "<<") || s[0] == '{' && isExpression(s[1:]) || len(s) > 1 && oneOf(s[1], `"'`)
	case ':':
		return isPlain && all(inner, isLetter)
	}
	for _, opening := range []string{"${", "{{", "#{", "$("} {
		if before, after, ok := strings.Cut(s, opening); ok && runEnd(before, 0, "_-.:/ ") == len(before) {
			name := upTo(after, ")}")
			return len(name) >= 3 && runEnd(name, 0, "_-.:|/ ") == len(name)
		}
	}
	return false
}

// isExpression reports whether an unquoted value is a call, an index, a type or a field.
func isExpression(value string) bool {
	value = strings.TrimLeft(value, "*&!(@")
	end := runEnd(value, 0, "_.:$?")
	name := value[:end]
	if name == "" || isDigit(name[0]) || looksRandom(name) && at(value, end) != '(' {
		return name == "" && oneOf(at(value, 0), "[{")
	}
	if oneOf(at(value, end), "([{<") || strings.HasPrefix(value[end:], "->") {
		return !hasDigit(name) && !hasSymbol(strings.ReplaceAll(value[end:], "$", "")) || strings.Contains(name, ".") || end == len(value)-1 || oneOf(at(value, end+1), `"')`)
	}
	last := name[strings.LastIndexAny(name, ".:")+1:]
	return last != name && last != "" && !isDigit(last[0]) && strings.Trim(value[end:], "!,;)") == "" && !hasDigit(upTo(name, ".:"))
}

// commonWords are those of types, messages and manuals. No one takes them for a password.
const commonWords = " a an the is are was be to of for in on or and not no yes if it this that with from as by at " +
	"true false null nil none undefined empty string str text bytes number boolean bool object any unknown optional required " +
	"password passwords passphrase pass secret token key value input enter please must should cannot can invalid incorrect wrong missing " +
	"new old current confirm reset change changed forgot too match expired flag flags option options argument prompt field hidden masked redacted " +
	"include omit default enabled disabled failed error example placeholder write read "

func isCommonWord(word string) bool {
	return word != "" && len(word) < 16 && strings.Contains(commonWords, " "+strings.ToLower(strings.Trim(word, ".,:!?"))+" ")
}

// isSentence tells a label or a message from a passphrase.
func isSentence(s string) bool {
	if s[0] == ' ' || strings.HasSuffix(s, " ") || containsAny(s, " + ", ", ") || s[0] > 0x7f || isUpper(s[0]) && !hasDigit(s) && !hasSymbol(strings.TrimSuffix(s, "!")) {
		return true
	}
	for word := range strings.FieldsSeq(s) {
		if isCommonWord(word) && (!hasDigit(s) && !hasSymbol(s) || kindOf(word) != noSecret || word == "must" || word == "be") {
			return true
		}
	}
	return false
}
