package secret

import "strings"

// beforeCuts finds the starts of secrets that an ellipsis has cut short. The end
// of a text counts as one after three dots, or if the text is as long as a limit.
func beforeCuts(s string) (found []Span) {
	const leastLimit = 4000
	done := 0
	for {
		i := strings.Index(s[done:], "…")
		if i < 0 {
			break
		}
		cut := done + len(strings.TrimSuffix(s[done:done+i], "\n["))
		found = append(found, beforeCut(s, done, cut)...)
		done += i + len("…")
	}
	if rest, dots := strings.CutSuffix(s[done:], "..."); dots || len(s) >= leastLimit {
		found = append(found, beforeCut(s, done, done+len(rest))...)
	}
	return found
}

// beforeCut makes up a way in which s[start:cut] might have gone on, and sees whether a secret then crosses the cut.
func beforeCut(s string, start, cut int) []Span {
	const sequel = "a1b2c3d4e5f6a7b8c9d0a1b2c3d4e5f6a7b8c9d0a1b2c3d4e5f6a7b8c9d0a1b2"
	if start = max(start, cut-glance); cut == start || oneOf(s[cut-1], " \t\n-_") {
		return nil
	}
	for _, ending := range []string{"", "@host", ".eyJ"} {
		for _, span := range scan(s[start:cut] + sequel + ending) {
			if from := min(start+span.Start, cut); start+span.End > cut && !isHarmlessStart(s[start:from], s[from:cut]) {
				return []Span{{from, cut}}
			}
		}
	}
	return nil
}

// isHarmlessStart holds for what is more likely a host, a port or the next word of a sentence, or is too little to tell.
func isHarmlessStart(before, s string) bool {
	previous := before[runStart(before, max(0, len(before)-1), longestName, urlSafe):]
	isProse := strings.HasSuffix(previous, " ") && isLetter(previous[0]) && all(s, isLetter)
	return isProse || strings.HasSuffix(before, "://") || all(s, isDigit) && len(s) <= 5 || len(s) < 3 && !hasDigit(s) || strings.HasPrefix(s, "[REDACTED")
}

// cutMarks end the notes that threadls and the agents put in place of the middle of a long text.
var cutMarks = []string{"[… shortened …]\n", " truncated…", " characters truncated] ...\n\n", " TRUNCATED] ...\n"}

// Orphans returns the words that follow where the middle of s was cut out. What
// would have shown them to be a secret may have gone with the middle.
func Orphans(s string) (orphans []Span) {
	const longestKey = 4 << 10
	if !containsAny(s, "…", "] ...\n") {
		return nil
	}
	for _, mark := range cutMarks {
		for done := 0; ; {
			i := strings.Index(s[done:], mark)
			if i < 0 {
				break
			}
			start := done + i + len(mark)
			done = start + len(upTo(head(s[start:], longestName), "\n"))
			if done += len(upTo(head(s[done:], longestKey), " \t\n")); done > start {
				orphans = append(orphans, Span{start, done})
			}
		}
	}
	return Merged(orphans)
}
