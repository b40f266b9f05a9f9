package pi

import (
	"testing"

	"github.com/threadls/threadls/transcript"
)

func TestAFailureIsToldFromItsWords(t *testing.T) {
	for said, want := range map[string]transcript.FailureCode{
		"No API key found for anthropic.":               transcript.FailLoggedOut,
		"429 slow down":                                 transcript.FailOutOfQuota,
		"400 prompt is too long: 401 tokens over":       transcript.FailContextFull,
		`400: {"message":"messages.401 has no result"}`: transcript.FailRejected,
		"503 upstream connect error":                    transcript.FailModel,
		"Connection error.":                             transcript.FailUnreachable,
		"something new":                                 transcript.FailModel,
	} {
		if got := failure(said).Code; got != want {
			t.Errorf("%q is %s, want %s", said, got, want)
		}
	}
}
