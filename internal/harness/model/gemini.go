package model

import (
	"net/http"

	"github.com/threadls/threadls/internal/jsonx"
)

func candidate(part object, finish any) object {
	return object{"candidates": []object{{"content": object{"role": "model", "parts": []object{part}}, "finishReason": finish}}}
}

// aside answers what Gemini CLI asks beside a conversation: which model to use, and who speaks next.
func (x exchange) aside() {
	verdict := object{"complexity_reasoning": "-", "complexity_score": 1, "reasoning": "-", "model_choice": "flash", "next_speaker": "user"}
	x.json(http.StatusOK, candidate(object{"text": string(jsonx.MustMarshal(verdict))}, "STOP"))
}

// gemini speaks Google's streamGenerateContent.
func (s *Server) gemini(x exchange) {
	reply := s.next(x.request, false)
	if s.refused(x, nil, reply) {
		return
	}
	for _, step := range reply {
		if tool, ok := step.toolOf("gemini"); ok {
			x.data(candidate(object{"functionCall": object{"name": tool.Name, "args": tool.Args}}, nil))
			continue
		}
		for word := range step.words() {
			x.data(candidate(object{"text": word, "thought": step.thinking != ""}, nil))
		}
		x.pause(step)
	}
	end := candidate(object{"text": ""}, "STOP")
	end["usageMetadata"] = object{"promptTokenCount": InputTokens, "cachedContentTokenCount": CachedTokens, "candidatesTokenCount": OutputTokens, "totalTokenCount": InputTokens + OutputTokens}
	x.data(end)
}
