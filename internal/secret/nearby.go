package secret

import (
	"strings"

	"github.com/threadls/threadls/internal/lazy"
)

// nearNames finds the generated words on a line that speaks of a secret, or after one that announces
// it. Whatever the syntax, such a word is more likely the secret than anything that a reader needs.
func nearNames(s string) (found []Span) {
	const shortest, reach = 20, 60
	for end := shortest - 1; end < len(s); end += shortest { // Any word that is long enough covers one of these places.
		if !isAlnum(s[end]) && !oneOf(s[end], urlSafe) {
			continue
		}
		start := runStart(s, end, shortest, urlSafe)
		end = runEnd(s, end, urlSafe)
		if end-start < shortest || end-start > glance || !oneOf(at(s, start-1), " \t\n\"'`(") || !endsWord(s, end) {
			continue
		}
		before := tail(s[:start], reach)
		if announced := strings.TrimRight(before, " \t\r\n"); strings.HasSuffix(announced, ":") {
			before = announced
		}
		if speaksOfSecret(before[strings.LastIndexByte(before, '\n')+1:]+" "+upTo(head(s[end:], reach), "\n")) && isGenerated(s[start:end]) {
			found = append(found, Span{start, end})
		}
	}
	return found
}

// endsWord is false within a path, an address or packed data.
func endsWord(s string, i int) bool {
	return oneOf(at(s, i), " \t\r\n\"'`),;") || at(s, i) == '.' && !isAlnum(at(s, i+1))
}

// isGenerated holds for both cases of letters, mixed as no name mixes them. A hash has one case, and an id a prefix.
func isGenerated(word string) bool {
	if prefix, _, ok := strings.Cut(word, "_"); ok && len(prefix) > 1 && strings.Trim(prefix, "abcdefghijklmnopqrstuvwxyz") == "" {
		return false
	}
	unspoken := 0 // A name has few numbers, and few parts with no vowel.
	for _, part := range nameParts().FindAllString(word, -1) {
		if !strings.ContainsAny(part, "aeiouyAEIOUY") {
			unspoken++
		}
	}
	return unspoken >= 3 && word != strings.ToUpper(word) && word != strings.ToLower(word) && !isFiller(word)
}

var nameParts = lazy.Regexp(`[A-Z]?[a-z]+|[0-9]+`)

func speaksOfSecret(line string) bool {
	words := string(appendWords(nil, line)) + "_"
	return containsAny(words, "_token_", "_secret_", "_password_", "_passphrase_", "_bearer_", "_credential_", "_credentials_", "_apikey_", "_key_") &&
		!containsAny(words, "_public_", "_fingerprint_", "_page_token_", "_next_token_", "_idempotency_", "_cache_key_")
}
