package secret

import "strings"

// A kind is what a name says about its value.
type kind int

const (
	noSecret    kind = iota
	maybeSecret      // Such as SIGNING_KEY.
	tokenSecret
	passwordSecret
)

// stems are the parts of which a secret's name has at least one.
var stems = []string{
	"pass", "pwd", "psw", "_pw", "pw ", "pw=", "pw:", "psk", "mnemonic", "token", "secret", "key", "auth", "cred", "sessi", "sig", "salt", "pepper", "_pat", "login",
}

func nameFinders() (finders []finder) {
	for _, stem := range stems {
		finders = append(finders, finder{stem, true, findNamed})
	}
	return finders
}

const longestName = 80

// kindOf tells what a name such as DB_PASSWORD, apiKey or x-auth-token holds.
func kindOf(name string) kind {
	var buffer [longestName * 2]byte
	words := appendWords(buffer[:0], tail(name, longestName))
	s := string(words)
	for trimmed := ""; trimmed != s; { // As in API_KEY_2 or PASSWORD_PROD.
		trimmed, s = s, strings.TrimRight(s, "0123456789_")
		if last := s[strings.LastIndexByte(s, '_')+1:]; isQualifier(last) {
			s = s[:len(s)-len(last)]
		}
	}
	switch {
	case hasAnySuffix(s, "password", "passwd", "passwort", "passphrase", "passcode", "pass_word", "pass_phrase", "_pass", "_psw", "_pswd", "_pw", "_psk", "pwd") ||
		hasAnySuffix(s, "dbpass", "storepass", "keypass", "requirepass", "sshpass", "masterauth", "rootpw", "bindpw", "_mnemonic"):
		if hasAnySuffix(s, "oldpwd", "_first_pass", "_second_pass", "_render_pass") {
			return noSecret
		}
		return passwordSecret
	case hasAnySuffix(s, "page_token", "next_token", "continuation_token", "sync_token", "_public_key", "_pub_key", "pubkey", "publickey", "_publishable_key",
		"_primary_key", "_foreign_key", "_cache_key", "_sort_key", "_partition_key", "_idempotency_key", "_object_key", "_host_key"):
		return noSecret
	case hasAnySuffix(s, "token", "secret", "apikey", "api_key", "secretkey", "secret_key", "accesskey", "access_key", "privatekey", "private_key",
		"_auth_key", "_app_key", "_master_key", "_license_key", "_encryption_key", "_preshared_key"):
		return tokenSecret
	case hasAnySuffix(s, "key", "_keys", "_tokens", "_secrets", "_auth", "credential", "credentials", "_creds", "_salt", "_pepper", "_pat", "sessid", "jsessionid", "_gitlab_session", "_sig", "_amz_signature", "_goog_signature", "_sonar_login"):
		return maybeSecret
	}
	return noSecret
}

func isQualifier(word string) bool {
	switch word {
	case "prod", "production", "dev", "test", "staging", "live", "local", "old", "new", "value", "val", "string", "str", "plain", "base", "b", "hex", "data", "confirmation", "confirm":
		return true
	}
	return false
}

// appendWords appends a name in lower case, with an underscore before each of its words.
func appendWords(words []byte, name string) []byte {
	for i := range len(name) {
		c, before := name[i], at(name, i-1)
		if !isAlnum(c) {
			continue
		}
		if !isAlnum(before) || isUpper(c) && (!isUpper(before) || isLetter(at(name, i+1)) && !isUpper(at(name, i+1))) {
			words = append(words, '_')
		}
		words = append(words, c|0x20)
	}
	return words
}

// Named reports whether a string is a secret, given the name of the field or the flag that holds it.
func Named(name, value string) bool { return kindOf(name).fits(value, literal) }
