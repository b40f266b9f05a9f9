// Package picture takes out of an image file all that is not the picture: the place, the time, the camera, comments,
// thumbnails, and whatever follows its end.
//
// It keeps the parts that it knows a decoder needs, and copies those as they are, so no quality is lost.
// It must not know where an image comes from or goes.
package picture

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"slices"
)

// Bare returns an image with only its pixels, their colours, its animation, and which way is up.
// Of a file that is cut off it keeps as much. Content of any type but PNG, JPEG, GIF and WebP is returned as it is.
func Bare(mimeType string, content []byte) []byte {
	switch r := reader(content); mimeType {
	case "image/jpeg":
		return bareJPEG(&r)
	case "image/png":
		return barePNG(&r)
	case "image/gif":
		return bareGIF(&r)
	case "image/webp":
		return bareWebP(&r)
	}
	return content
}

// A reader is what is left of a file.
type reader []byte

// take returns the next n bytes, or all that are left.
func (r *reader) take(n int64) []byte {
	n = min(n, int64(len(*r)))
	taken := (*r)[:n:n]
	*r = (*r)[n:]
	return taken
}

const exifPrefix = "Exif\x00\x00"

// orientation returns Exif data that says only how the given data turns the picture, or nil if that does not.
func orientation(exif []byte) []byte {
	const tag, short, entrySize = 0x0112, 3, 12
	r := reader(bytes.TrimPrefix(exif, []byte(exifPrefix)))
	if len(r) < 8 {
		return nil
	}
	order := binary.ByteOrder(binary.BigEndian)
	if r[0] == 'I' {
		order = binary.LittleEndian
	}
	if r.take(int64(order.Uint32(r[4:]))); len(r) < 2 {
		return nil
	}
	for left := order.Uint16(r.take(2)); left > 0 && len(r) >= entrySize; left-- {
		entry := r.take(entrySize)
		turn := order.Uint32(entry[8:])
		if order.Uint16(entry[2:]) == short {
			turn = uint32(order.Uint16(entry[8:]))
		}
		if order.Uint16(entry) == tag && turn >= 2 && turn <= 8 {
			return []byte{
				'M', 'M', 0, 42, 0, 0, 0, 8, // The byte order, and where the directory is.
				0, 1, tag >> 8, tag & 0xff, 0, short, 0, 0, 0, 1, 0, byte(turn), 0, 0, // Its one entry.
				0, 0, 0, 0, // No directory follows.
			}
		}
	}
	return nil
}

func bareJPEG(r *reader) []byte {
	const scan, end, jfif, exif, profile, adobe, lastApplication, comment = 0xda, 0xd9, 0xe0, 0xe1, 0xe2, 0xee, 0xef, 0xfe
	const jfifSize = 12 // Up to the size of its thumbnail.
	out := r.take(2)
	for inScan := false; ; {
		if between := r.take(nextMarker(*r)); inScan {
			out = append(out, between...)
		}
		if len(*r) >= 2 && (*r)[1] == end {
			return append(out, r.take(2)...)
		} else if len(*r) < 4 {
			return out
		}
		head := r.take(4)
		marker, body := head[1], r.take(max(0, int64(binary.BigEndian.Uint16(head[2:]))-2))
		is := func(m byte, name string) bool { return marker == m && bytes.HasPrefix(body, []byte(name)) }
		switch inScan = marker == scan; {
		case is(jfif, "JFIF\x00") && len(body) >= jfifSize:
			body = slices.Concat(body[:jfifSize], []byte{0, 0})
		case is(exif, exifPrefix) && orientation(body) != nil:
			body = append([]byte(exifPrefix), orientation(body)...)
		case is(profile, "ICC_PROFILE\x00"), is(adobe, "Adobe"): // These say what the colours mean.
		case marker >= jfif && marker <= lastApplication, marker == comment:
			continue
		}
		out = append(binary.BigEndian.AppendUint16(append(out, 0xff, marker), uint16(len(body)+2)), body...)
	}
}

// nextMarker returns where a JPEG's next segment begins. Escapes, padding and restarts begin none.
func nextMarker(data []byte) int64 {
	for i := 0; i+1 < len(data); i++ {
		if m := data[i+1]; data[i] == 0xff && m >= 0xc0 && m != 0xff && (m < 0xd0 || m > 0xd8) {
			return int64(i)
		}
	}
	return int64(len(data))
}

var pngChunks = []string{
	"IHDR", "PLTE", "IDAT", "IEND", "tRNS", "bKGD", "pHYs", "CgBI",
	"cHRM", "gAMA", "iCCP", "sBIT", "sRGB", "cICP", "mDCV", "cLLI", // Colours.
	"acTL", "fcTL", "fdAT", // Animation.
}

func barePNG(r *reader) []byte {
	out := r.take(8)
	for name := ""; name != "IEND" && len(*r) >= 8; {
		name = string((*r)[4:8])
		chunk := r.take(12 + int64(binary.BigEndian.Uint32(*r)))
		if slices.Contains(pngChunks, name) {
			out = append(out, chunk...)
		} else if exif := orientation(chunk[8:]); name == "eXIf" && exif != nil {
			named := append([]byte(name), exif...)
			out = append(binary.BigEndian.AppendUint32(out, uint32(len(exif))), named...)
			out = binary.BigEndian.AppendUint32(out, crc32.ChecksumIEEE(named))
		}
	}
	return out
}

func bareWebP(r *reader) []byte {
	const headSize, flagsAt, hasExif, hasXMP = 12, 20, 0x08, 0x04
	if len(*r) < headSize {
		return *r
	}
	*r = r.take(max(headSize, 8+int64(binary.LittleEndian.Uint32((*r)[4:]))))
	out := slices.Clone(r.take(headSize))
	var exif []byte
	for len(*r) >= 8 {
		name, size := string((*r)[:4]), int64(binary.LittleEndian.Uint32((*r)[4:]))
		switch chunk := r.take(8 + size + size%2); name {
		case "VP8X", "VP8 ", "VP8L", "ALPH", "ICCP", "ANIM", "ANMF":
			out = append(out, chunk...)
		case "EXIF":
			exif = orientation(chunk[8:])
		}
	}
	if len(out) > flagsAt && bytes.HasPrefix(out[headSize:], []byte("VP8X")) {
		if out[flagsAt] &^= hasExif | hasXMP; exif != nil {
			out[flagsAt] |= hasExif
			out = append(binary.LittleEndian.AppendUint32(append(out, "EXIF"...), uint32(len(exif))), exif...)
		}
	}
	binary.LittleEndian.PutUint32(out[4:], uint32(len(out)-8))
	return out
}

func bareGIF(r *reader) []byte {
	const screenSize, frameSize = 13, 10
	const frame, extension, end = 0x2c, 0x21, 0x3b
	if len(*r) < screenSize {
		return *r
	}
	out := r.take(screenSize + paletteSize((*r)[10]))
	for len(*r) > 0 {
		switch rest := *r; {
		case rest[0] == frame && len(rest) >= frameSize:
			out = append(out, r.takeBlocks(frameSize+paletteSize(rest[9])+1)...)
		case rest[0] == extension:
			whole := r.takeBlocks(2)
			if slices.ContainsFunc(gifExtensions, func(start string) bool { return bytes.HasPrefix(whole[1:], []byte(start)) }) {
				out = append(out, whole...)
			}
		default:
			return append(out, end)
		}
	}
	return out
}

// gifExtensions begin a frame's timing, the number of loops under its two names, and a colour profile.
var gifExtensions = []string{"\xf9", "\xff\x0bNETSCAPE2.0", "\xff\x0bANIMEXTS1.0", "\xff\x0bICCRGBG1012"}

func paletteSize(flags byte) int64 {
	if flags&0x80 == 0 {
		return 0
	}
	return 6 << (flags & 7)
}

// takeBlocks returns a part of a GIF: a head of n bytes, and blocks that each begin with their size, up to an empty one.
func (r *reader) takeBlocks(n int64) []byte {
	for n < int64(len(*r)) && (*r)[n] != 0 {
		n += 1 + int64((*r)[n])
	}
	return r.take(n + 1)
}
