package service

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/transcript"
)

// An image stays in the history, so one that a service refuses would fail every later request.

const (
	refusesImages = "image|multimodal|multi-modal|vision"
	takesNoImages = "image input is not supported" // llama.cpp says so with a 500, which otherwise passes.
	refusesSize   = "exceed|too large|too big|dimension"
	unseenImage   = "[An image was attached here, but your service refused it. You have not seen it: say so if it matters.]"
)

// withoutUnseen returns blocks with a placeholder for each refused image, and notes the other images.
func (d *draft) withoutUnseen(blocks []agent.Block) []agent.Block {
	sent := slices.Clone(blocks)
	for i := range blocks {
		if b := &blocks[i]; slices.Contains(d.unseen, b) {
			sent[i] = agent.Block{Text: unseenImage}
		} else if b.MimeType != "" {
			d.images = append(d.images, b)
		}
	}
	return sent
}

// giveUpImages reports whether a refusal is about images. The next draft then lacks
// the largest if their size is at fault, and otherwise all.
func (d *draft) giveUpImages(refusal *complaint, code transcript.FailureCode) bool {
	isTooLarge := refusal.status == http.StatusRequestEntityTooLarge
	isNamed := code == transcript.FailRejected && refusal.mentions(refusesImages) || refusal.mentions(takesNoImages)
	switch {
	case len(d.images) == 0 || !isTooLarge && !isNamed:
		return false
	case isTooLarge || refusal.mentions(refusesSize):
		d.unseen = append(d.unseen, slices.MaxFunc(d.images, func(a, b *agent.Block) int { return cmp.Compare(len(a.Image), len(b.Image)) }))
	default:
		d.unseen = append(d.unseen, d.images...)
	}
	return true
}
