package rollout_test

import (
	"strings"
	"testing"
)

func TestPiBranches(t *testing.T) {
	turn := func(prompt, parent string) string {
		return jsonl(piSays("user", prompt, parent, prompt), piSays("assistant", prompt+"-done", prompt, "Did "+prompt))
	}
	content := jsonl(piHeader) + turn("dig", "") + turn("sow", "dig-done") + turn("weed", "dig-done")
	checkStory(t, temp(t, content), 0, told("dig", "weed")...)
	checkPieces(t, temp(t, ""), content, lineEnds(content))
}

func TestGeminiRewinds(t *testing.T) {
	turn := func(prompt string) string {
		return jsonl(geminiSays("user", prompt, prompt), geminiSays("gemini", prompt+"-done", "Did "+prompt))
	}
	for _, rewind := range []string{`{"$rewindTo":"sow"}`, `{"$patch":{"removeIds":["sow","sow-done"]}}`} {
		content := jsonl(geminiHeader) + turn("dig") + turn("sow") + jsonl(rewind) + turn("weed")
		checkStory(t, temp(t, content), 0, told("dig", "weed")...)
		checkPieces(t, temp(t, ""), content, lineEnds(content))
	}
}

func TestGeminiDocument(t *testing.T) {
	messages := samples["gemini"]("Look", "seeds")[1:]
	document := "{\n  \"sessionId\": \"s1\",\n  \"projectHash\": \"0c\",\n  \"messages\": [\n    " + strings.Join(messages, ",\n    ") + "\n  ]\n}"
	for _, content := range []string{document, pack(t, document), "\uFEFF" + strings.ReplaceAll(document, "\n", "\r\n")} {
		checkStory(t, temp(t, content), 0, sampleStory("Look", "seeds")...)
	}
}
