package secret

import (
	encoding "encoding/base64"
	"strings"
)

const dashes = "-----"

// privateLabel returns the label that follows the dashes at s[i:], if it is that of a private key.
func privateLabel(s string, i int) (label string, ok bool) {
	label, _, closed := strings.Cut(head(s[i+len(dashes):], 64), dashes)
	return label, closed && strings.Contains(label, "PRIVATE KEY")
}

// findPrivateKey finds a PEM block, however its lines are quoted or numbered,
// and what there is of one that was cut short.
func findPrivateKey(sc *scanner, start int) {
	const longestKey = 16 << 10
	s := sc.s
	label, ok := privateLabel(s, start)
	body := start + len(label) + 2*len(dashes)
	if !ok || base64End(s, body, glance, 16) == body { // Code may only mention the label.
		return
	}
	block, _, _ := strings.Cut(head(s[body:], longestKey), dashes+"BEGIN ")
	footer := dashes + strings.Replace(label, "BEGIN", "END", 1) + dashes
	if i := strings.Index(block, footer); i >= 0 {
		sc.hide(start, body+i+len(footer))
	} else {
		sc.hide(start, linesEnd(s, base64End(s, body, glance, 16)))
	}
}

// linesEnd returns the end of the lines of base64 that follow s[i].
func linesEnd(s string, i int) int {
	for last := -1; last != i; {
		last, i = i, base64End(s, i, 24, 32)
	}
	return i
}

// base64End returns the end of the first run of at least n bytes of base64
// that starts within reach of i, or else i.
func base64End(s string, i, reach, n int) int {
	for at := i; at < min(len(s), i+reach); at++ {
		end := runEnd(s, at, base64)
		if end-at >= n {
			return end
		}
		at = end
	}
	return i
}

// findEndOfPrivateKey finds a PEM block whose start is lost, as in the output of tail.
func findEndOfPrivateKey(sc *scanner, footer int) {
	if _, ok := privateLabel(sc.s, footer); !ok {
		return
	}
	start := footer
	for i, reach := footer, 100; i > sc.next && start-i < reach; i-- { // The last line may be short.
		if line := runStart(sc.s, i, i-sc.next, base64); i-line >= 32 {
			start, i, reach = line, line, 24
		}
	}
	if start < footer {
		sc.hide(start, footer)
	}
}

func findPuttyKey(sc *scanner, i int) {
	start := skip(sc.s, skip(sc.s, i+len("Private-Lines: "), "0123456789"), "\r\n")
	if end := linesEnd(sc.s, start); end > start {
		sc.hide(start, base64End(sc.s, end, 3, 1))
	}
}

// findEncodedPrivateKey finds a PEM block that is in base64 itself, as in a kubeconfig.
func findEncodedPrivateKey(sc *scanner, start int) {
	if opening, _ := encoding.StdEncoding.DecodeString(head(sc.s[start:], 48)); strings.Contains(string(opening), "PRIVATE") {
		sc.hide(start, linesEnd(sc.s, start))
	}
}
