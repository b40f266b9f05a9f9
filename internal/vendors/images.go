package vendors

import (
	"cmp"
	"encoding/base64"
	"strings"

	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/transcript"
)

// Image decodes an image that is given in base64. It returns none if that is damaged.
func Image(mimeType, encoded string) []transcript.Attachment {
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || len(data) == 0 {
		return nil
	}
	return []transcript.Attachment{{Type: transcript.AttachImage, MimeType: mimeType, Data: data}}
}

// Images returns the images in a list of parts, as any agent or MCP writes them.
func Images(parts tape.Value) (images []transcript.Attachment) {
	for part := range parts.Items() {
		if url, ok := strings.CutPrefix(part.Get("image_url").Or(part.Get("imageUrl")).Str(), "data:"); ok {
			mimeType, data, _ := strings.Cut(url, ";base64,")
			images = append(images, Image(cmp.Or(mimeType, "image/png"), data)...)
			continue
		}
		source := part.Get("source").Or(part.Get("inlineData")).Or(part)
		if mimeType := source.Get("media_type").Or(source.Get("mimeType")).Str(); strings.HasPrefix(mimeType, "image/") {
			images = append(images, Image(mimeType, source.Get("data").Str())...)
		}
	}
	return images
}

// ImageType returns the MIME type of an image that models accept, or "".
func ImageType(content []byte) string {
	switch head := string(content[:min(len(content), 12)]); {
	case strings.HasPrefix(head, "\x89PNG\r\n\x1a\n"):
		return "image/png"
	case strings.HasPrefix(head, "\xff\xd8\xff"):
		return "image/jpeg"
	case strings.HasPrefix(head, "GIF87a"), strings.HasPrefix(head, "GIF89a"):
		return "image/gif"
	case strings.HasPrefix(head, "RIFF") && strings.HasSuffix(head, "WEBP"):
		return "image/webp"
	}
	return ""
}
