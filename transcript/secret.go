package transcript

import (
	"iter"
	"strings"
	"sync"

	"github.com/threadls/threadls/internal/text"
)

// A span is a range of bytes. An empty one means that nothing was found.
type span struct{ start, end int }

// glance is how many bytes decide whether a word is a secret. The bound keeps
// the search linear on any text.
const glance = 256

// A keyFormat is a kind of key that its prefix gives away.
type keyFormat struct {
	prefixes []string
	least    int    // The fewest bytes after the prefix.
	symbols  string // What they may be besides letters and digits.
	wordlike bool   // Ordinary names begin like this too, so the rest must look random.
}

var keyFormats = []keyFormat{
	{[]string{"sk-ant-", "sk-proj-", "sk-svcacct-"}, 16, "_-", false},                   // Anthropic, OpenAI
	{[]string{"sk-"}, 20, "_-", true},                                                   // OpenAI and its imitators
	{[]string{"AKIA", "ASIA"}, 16, "", false},                                           // AWS
	{[]string{"ghp_", "gho_", "ghu_", "ghs_", "ghr_"}, 20, "", false},                   // GitHub
	{[]string{"github_pat_"}, 30, "_", false},                                           // GitHub
	{[]string{"glpat-", "glrt-", "gldt-", "glptt-"}, 20, "_-.", false},                  // GitLab
	{[]string{"xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xapp-"}, 16, "-", false},    // Slack
	{[]string{"hooks.slack.com/services/"}, 30, "/", false},                             // Slack
	{[]string{"AIza", "GOCSPX-", "ya29."}, 24, "_-.", false},                            // Google
	{[]string{"sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_"}, 16, "", false}, // Stripe
	{[]string{"npm_", "hf_"}, 30, "", false},                                            // npm, Hugging Face
}

// A finder looks for a secret at a prefix, which is at s[i:].
type finder struct {
	prefix string
	find   func(s string, i int) span
}

// A finderIndex has the finders by the first two bytes of their prefix, so
// that most bytes of a text cost one look-up.
type finderIndex struct {
	group  [1 << 16]uint8 // Into groups; 0 for none.
	groups [][]finder
}

var finders = sync.OnceValue(func() *finderIndex {
	index := &finderIndex{groups: [][]finder{nil, {{"", findAssigned}}}}
	for next := range 256 {
		index.group['='<<8|next], index.group[':'<<8|next] = 1, 1
	}
	all := []finder{
		{"://", findURLPassword}, {":/", findAssigned}, {"-----BEGIN ", findPrivateKey}, {"eyJ", findJWT},
		{"Bearer ", findCredentials}, {"bearer ", findCredentials}, {"Basic ", findCredentials},
	}
	for _, format := range keyFormats {
		for _, prefix := range format.prefixes {
			all = append(all, finder{prefix, func(s string, i int) span { return format.find(s, i, i+len(prefix)) }})
		}
	}
	for _, f := range all {
		group := &index.group[int(f.prefix[0])<<8|int(f.prefix[1])]
		if *group <= 1 {
			*group = uint8(len(index.groups))
			index.groups = append(index.groups, nil)
		}
		index.groups[*group] = append(index.groups[*group], f)
	}
	return index
})

// secrets yields the keys, tokens and passwords in s, in order.
func secrets(s string) iter.Seq[span] {
	return func(yield func(span) bool) {
		index := finders()
		for i, group := index.next(s, 0); group != nil; i, group = index.next(s, i+1) {
			for _, f := range group {
				if !strings.HasPrefix(s[i:], f.prefix) {
					continue
				}
				if found := f.find(s, i); found.start < found.end {
					if !yield(found) {
						return
					}
					i = found.end - 1
					break
				}
			}
		}
	}
}

// next returns the first place from i on at which some finders may apply.
func (index *finderIndex) next(s string, i int) (int, []finder) {
	if i >= len(s) {
		return 0, nil
	}
	pair := uint16(s[i])
	for j, c := range []byte(s[i+1:]) {
		pair = pair<<8 | uint16(c)
		if group := index.group[pair]; group != 0 {
			return i + j, index.groups[group]
		}
	}
	return 0, nil
}

func (f keyFormat) find(s string, start, body int) span {
	head := text.Head(s[body:], glance)
	head = head[:runEnd(head, 0, f.symbols)]
	if !startsWord(s, start) || len(head) < f.least || f.wordlike && !looksRandom(head) {
		return span{}
	}
	return span{start, start + len(strings.TrimRight(s[start:runEnd(s, body, f.symbols)], "."))}
}

func findJWT(s string, start int) span {
	header := runEnd(text.Head(s, start+8*glance), start, "_-")
	if !startsWord(s, start) || header-start < 10 || !strings.HasPrefix(s[header:], ".ey") {
		return span{}
	}
	end := runEnd(s, header+1, "_-")
	if strings.HasPrefix(s[end:], ".") {
		end = runEnd(s, end+1, "_-")
	}
	return span{start, end}
}

// findCredentials finds what follows the scheme of an Authorization header.
func findCredentials(s string, scheme int) span {
	start := scheme + strings.IndexByte(s[scheme:], ' ') + 1
	end := runEnd(s, start, "_-.~+/=")
	value := strings.TrimRight(s[start:end], ".")
	inHeader := strings.Contains(text.Tail(s[:scheme], 20), "uthorization")
	if inHeader && len(value) >= 8 && !isPlaceholder(value) || s[scheme+1] == 'e' && looksRandom(value) {
		return span{start, start + len(value)}
	}
	return span{}
}

func findURLPassword(s string, colon int) span {
	start := colon + len("://")
	authority := s[start:runEnd(s, start, "_-.~%!$&*+=:@^")]
	user, _, _ := strings.Cut(authority, ":")
	at := strings.LastIndexByte(authority, '@')
	if at <= len(user) || strings.HasPrefix(authority[len(user)+1:], "$") || strings.Trim(authority[len(user)+1:at], "%s*") == "" {
		return span{}
	}
	return span{start + len(user) + 1, start + at}
}

// findPrivateKey finds a PEM block, however its lines are quoted or numbered,
// and what there is of one that was cut short.
func findPrivateKey(s string, start int) span {
	const dashes, longestKey = "-----", 16 << 10
	label, _, closed := strings.Cut(text.Head(s[start+len(dashes):], 64), dashes)
	body := start + len(label) + 2*len(dashes)
	if !closed || !strings.Contains(label, "PRIVATE KEY") {
		return span{}
	}
	end := base64End(s, body, glance, 16)
	if end == body {
		return span{} // Code that only mentions the label.
	}
	footer := dashes + strings.Replace(label, "BEGIN", "END", 1) + dashes
	if i := strings.Index(text.Head(s[body:], longestKey), footer); i >= 0 {
		return span{start, body + i + len(footer)}
	}
	for last := body; last != end; {
		last, end = end, base64End(s, end, 24, 32)
	}
	return span{start, end}
}

// base64End returns the end of the first run of at least n bytes of base64
// that starts within reach of i, or else i.
func base64End(s string, i, reach, n int) int {
	for at := i; at < min(len(s), i+reach); at++ {
		end := runEnd(s, at, "+/=")
		if end-at >= n {
			return end
		}
		at = end
	}
	return i
}

// looksRandom reports whether s has a stretch of letters and digits that no one would choose as a name.
func looksRandom(s string) bool {
	s = text.Head(s, glance)
	changes, digits, word, longest := 0, 0, 0, 0
	for i := range len(s) {
		if word++; !isWord(s[i]) || s[i] == '_' {
			word = 0
		}
		longest = max(longest, word)
		if isDigit(s[i]) {
			digits++
		}
		if word > 1 && isDigit(s[i]) != isDigit(s[i-1]) {
			changes++
		}
	}
	return len(s) >= 16 && (changes >= 4 || longest >= 16 && digits >= 4) || longest >= 32
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// runEnd returns where the letters, digits and symbols from s[i] on end.
func runEnd(s string, i int, symbols string) int {
	for i < len(s) && (isWord(s[i]) && s[i] != '_' || strings.IndexByte(symbols, s[i]) >= 0) {
		i++
	}
	return i
}

// startsWord also accepts what follows an escape such as \n or %3D.
func startsWord(s string, i int) bool {
	return i == 0 || !isWord(s[i-1]) || s[i-1] == '_' || i >= 2 && s[i-2] == '\\' || i >= 3 && s[i-3] == '%'
}

func upTo(s, stops string) string {
	if i := strings.IndexAny(s, stops); i >= 0 {
		return s[:i]
	}
	return s
}
