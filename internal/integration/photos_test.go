//go:build unix

package integration

import (
	"bytes"
	"encoding/base64"
	"image"
	"image/jpeg"
	"slices"
	"testing"

	h "github.com/threadls/threadls/internal/harness"
	"github.com/threadls/threadls/internal/harness/model"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/session/wire"
	"github.com/threadls/threadls/transcript"
)

func TestAPhotoIsSentAndStoredUprightAndWithoutItsPlace(t *testing.T) {
	w := withModel(t)
	var plain bytes.Buffer
	check(t, jpeg.Encode(&plain, image.NewGray(image.Rect(0, 0, 16, 8)), nil))
	withExif := func(exif string) []byte {
		return slices.Concat(plain.Bytes()[:2], []byte{0xff, 0xe1, 0, byte(len(exif) + 8)}, []byte("Exif\x00\x00"+exif), plain.Bytes()[2:])
	}
	const head, turned, last = "MM\x00*\x00\x00\x00\x08", "\x01\x12\x00\x03\x00\x00\x00\x01\x00\x06\x00\x00", "\x00\x00\x00\x00"
	const description = "\x01\x0e\x00\x02\x00\x00\x00\x0e\x00\x00\x00\x26"
	photo := withExif(head + "\x00\x02" + description + turned + last + "12 Garden Row\x00")
	taken, bare := base64.StdEncoding.EncodeToString(photo), base64.StdEncoding.EncodeToString(withExif(head+"\x00\x01"+turned+last))
	w.Write("photo.jpg", string(photo))
	ed := w.Editor()
	for how, prompt := range map[string]command.PromptArgs{
		"pasted":    {Text: "What grows here?", Attachments: []wire.Attachment{{Type: transcript.AttachImage, Data: photo}}},
		"mentioned": {Text: "What grows in @photo.jpg", Mentions: true},
	} {
		h.Do(ed, command.Start, command.StartArgs{})
		w.Model.Script(model.Reply{model.Say("Basil.")})
		h.Do(ed, command.Prompt, prompt)
		ed.AwaitEnd(transcript.TurnDone)
		for where, content := range map[string]string{"the request": w.Model.Last().Body, "the log": h.Do(ed, command.Export, command.ExportArgs{Format: command.JSON}).Content} {
			contains(t, where+" of a photo that is "+how, content, bare)
			lacks(t, where+" of a photo that is "+how, content, taken)
		}
	}
	equal(t, "the user's own file", w.Read("photo.jpg"), string(photo))
}
