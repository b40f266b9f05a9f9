package picture

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/color/palette"
	"image/gif"
	"image/jpeg"
	"image/png"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/threadls/threadls/internal/fuzzseed"
)

const (
	place = "12 Garden Row"
	// A camera's Exif data, in the other byte order than ours, with a description and a quarter turn.
	camera = "II*\x00\x08\x00\x00\x00\x02\x00" + "\x0e\x01\x02\x00\x0d\x00\x00\x00\x26\x00\x00\x00" +
		"\x12\x01\x03\x00\x01\x00\x00\x00\x06\x00\x00\x00" + "\x00\x00\x00\x00" + place
	turned = "MM\x00*\x00\x00\x00\x08\x00\x01" + "\x01\x12\x00\x03\x00\x00\x00\x01\x00\x06\x00\x00" + "\x00\x00\x00\x00"
)

func segment(marker byte, body string) string {
	return string(binary.BigEndian.AppendUint16([]byte{0xff, marker}, uint16(len(body)+2))) + body
}

func pngChunk(name, body string) string {
	chunk := append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), name+body...)
	return string(binary.BigEndian.AppendUint32(chunk, crc32.ChecksumIEEE(chunk[4:])))
}

func riffChunk(name, body string) string {
	return string(binary.LittleEndian.AppendUint32([]byte(name), uint32(len(body)))) + body + strings.Repeat("\x00", len(body)%2)
}

type example struct{ name, mimeType, given, want string }

func examples(t testing.TB) []example {
	noise, dice := image.NewPaletted(image.Rect(0, 0, 48, 32), palette.Plan9), rand.New(rand.NewPCG(1, 2))
	for i := range noise.Pix {
		noise.Pix[i] = byte(dice.IntN(256))
	}
	var asJPEG, asPNG, asGIF bytes.Buffer
	for _, err := range []error{
		jpeg.Encode(&asJPEG, noise, nil), png.Encode(&asPNG, noise), gif.EncodeAll(&asGIF, &gif.GIF{Image: []*image.Paletted{noise, noise}, Delay: []int{5, 5}}),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	j, p, g := asJPEG.String(), asPNG.String(), asGIF.String()
	jpegWith := func(before, after string) string { return j[:2] + before + j[2:len(j)-2] + after + j[len(j)-2:] }
	pngWith := func(before, after string) string { return p[:33] + before + p[33:len(p)-12] + after + p[len(p)-12:] }
	webP := func(flags, rest string) string {
		return riffChunk("RIFF", "WEBP"+riffChunk("VP8X", flags+strings.Repeat("\x00", 9))+riffChunk("ICCP", "colours")+riffChunk("VP8L", "pixel")+rest)
	}
	const jfif = "JFIF\x00\x01\x01\x00\x00\x01\x00\x01"
	colours := segment(0xe2, "ICC_PROFILE\x00colours") + segment(0xee, "Adobe colours")
	return []example{
		{
			"a phone's JPEG", "image/jpeg",
			jpegWith(segment(0xe0, jfif+"\x01\x01rgb")+segment(0xe1, exifPrefix+camera)+segment(0xe1, "xmp "+place)+colours+segment(0xe2, "MPF\x00"+place)+segment(0xed, place), segment(0xfe, place)) +
				jpegWith(segment(0xe1, exifPrefix+camera), ""),
			jpegWith(segment(0xe0, jfif+"\x00\x00")+segment(0xe1, exifPrefix+turned)+colours, ""),
		},
		{"an upright JPEG", "image/jpeg", jpegWith(segment(0xe1, exifPrefix+strings.Replace(camera, "\x06", "\x01", 1)), ""), j},
		{"a JPEG with padding and damaged Exif data", "image/jpeg", jpegWith("\xff\xff"+segment(0xe1, exifPrefix+place)+"junk", ""), j},
		{"a JPEG that is cut off", "image/jpeg", j[:2] + segment(0xfe, place) + j[2:len(j)-50], j[:len(j)-50]},
		{
			"a PNG", "image/png",
			pngWith(pngChunk("sRGB", "\x00")+pngChunk("eXIf", camera)+pngChunk("iTXt", place), pngChunk("tEXt", place)+pngChunk("tIME", "1234567")) + place,
			pngWith(pngChunk("sRGB", "\x00")+pngChunk("eXIf", turned), ""),
		},
		{"a WebP", "image/webp", webP("\x2c", riffChunk("EXIF", camera)+riffChunk("XMP ", place)) + place, webP("\x28", riffChunk("EXIF", turned))},
		{"an upright WebP", "image/webp", webP("\x2c", riffChunk("EXIF", place)+riffChunk("XMP ", place)), webP("\x20", "")},
		{"an animated GIF", "image/gif", g[:len(g)-1] + "\x21\xfe\x0d" + place + "\x00\x21\xff\x0bXMP DataXMP\x0d" + place + "\x00;" + place, g},
	}
}

func TestOnlyThePictureAndWhichWayIsUpAreKept(t *testing.T) {
	for _, e := range examples(t) {
		for _, content := range []string{e.given, e.want} {
			if got := string(Bare(e.mimeType, []byte(content))); got != e.want {
				t.Errorf("%s:\n got %.200q\nwant %.200q", e.name, got, e.want)
			}
		}
	}
}

func TestNoPartOfAFileGivesItsPlaceAway(t *testing.T) {
	for _, e := range examples(t) {
		for size := range len(e.given) {
			if got := Bare(e.mimeType, []byte(e.given[:size])); bytes.Contains(got, []byte(place[:6])) {
				t.Fatalf("the first %d bytes of %s give %q", size, e.name, got)
			}
		}
	}
}

func FuzzBare(f *testing.F) {
	var seeds []string
	for _, e := range examples(f) {
		seeds = append(seeds, e.given)
	}
	fuzzseed.Add(f, 200, seeds...)
	f.Fuzz(func(t *testing.T, given string) {
		for _, mimeType := range []string{"image/jpeg", "image/png", "image/gif", "image/webp"} {
			content := []byte(given)
			if bare := Bare(mimeType, content); len(bare) > 2*len(given) || string(content) != given {
				t.Errorf("as %s, %d bytes have become %d, or were written to", mimeType, len(given), len(bare))
			}
		}
	})
}
