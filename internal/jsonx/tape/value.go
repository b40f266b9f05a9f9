package tape

import (
	"bytes"
	"iter"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"
)

// A Value is a part of a parsed text. The zero Value is missing. Asking a value
// for what it is not gives a zero result, so lookups can be chained.
type Value struct {
	p     *Parser
	index int32
}

// Raw returns the value's JSON, which is not a copy.
func (v Value) Raw() []byte {
	if v.p == nil {
		return nil
	}
	t := &v.p.tokens[v.index]
	return v.p.data[t.start:t.end]
}

// Offset returns where the value begins in the text.
func (v Value) Offset() int {
	if v.p == nil {
		return 0
	}
	return int(v.p.tokens[v.index].start)
}

func (v Value) first() byte {
	if v.p == nil {
		return 'n'
	}
	return v.p.data[v.p.tokens[v.index].start]
}

// Exists reports whether the value is neither missing nor null.
func (v Value) Exists() bool { return v.first() != 'n' }

// IsString reports whether the value is a string.
func (v Value) IsString() bool { return v.first() == '"' }

// IsObject reports whether the value is an object.
func (v Value) IsObject() bool { return v.first() == '{' }

// IsArray reports whether the value is an array.
func (v Value) IsArray() bool { return v.first() == '[' }

// Bool reports whether the value is true.
func (v Value) Bool() bool { return v.first() == 't' }

// Or returns v if it exists, and else w.
func (v Value) Or(w Value) Value {
	if v.Exists() {
		return v
	}
	return w
}

// Get returns an object's member. Of two with one name, the last counts.
func (v Value) Get(name string) (member Value) {
	if !v.IsObject() {
		return member
	}
	tokens := v.p.tokens
	for i, end := v.index+1, tokens[v.index].next; i < end; i = tokens[i+1].next {
		t := &tokens[i]
		if !t.escaped && string(v.p.data[t.start+1:t.end-1]) == name || t.escaped && (Value{v.p, i}).Str() == name {
			member = Value{v.p, i + 1}
		}
	}
	return member
}

// Members yields the members of an object.
func (v Value) Members() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		if !v.IsObject() {
			return
		}
		for i := v.index + 1; i < v.p.tokens[v.index].next; i = v.p.tokens[i+1].next {
			if !yield(Value{v.p, i}.Str(), Value{v.p, i + 1}) {
				return
			}
		}
	}
}

// Items yields the elements of an array.
func (v Value) Items() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		if !v.IsArray() {
			return
		}
		for i := v.index + 1; i < v.p.tokens[v.index].next; i = v.p.tokens[i].next {
			if !yield(Value{v.p, i}) {
				return
			}
		}
	}
}

// Word returns the inside of a string, neither decoded nor copied. It is for
// comparing with names and ids, which need no escapes.
func (v Value) Word() []byte {
	if !v.IsString() {
		return nil
	}
	raw := v.Raw()
	return raw[1 : len(raw)-1]
}

// Is reports whether the value is the string word, which needs no escapes.
func (v Value) Is(word string) bool { return v.IsString() && string(v.Word()) == word }

// Float returns a number.
func (v Value) Float() float64 {
	if !isNumeric(v.first()) {
		return 0
	}
	f, err := strconv.ParseFloat(string(v.Raw()), 64)
	if err != nil {
		return 0
	}
	return f
}

// Int returns the whole part of a number.
func (v Value) Int() int64 { return int64(v.Float()) }

// Time returns an RFC 3339 time in UTC, to the millisecond.
func (v Value) Time() time.Time {
	var t time.Time
	if !v.IsString() || t.UnmarshalText(v.Word()) != nil {
		return time.Time{}
	}
	if t = t.UTC(); t.Year() < 0 || t.Year() > 9999 { // It could not be encoded again.
		return time.Time{}
	}
	return t.Truncate(time.Millisecond)
}

// Str decodes a string. Each invalid byte and each lone surrogate becomes U+FFFD, as in encoding/json.
func (v Value) Str() string {
	rest := v.Word()
	if !utf8.Valid(rest) {
		rest = []byte(string(bytes.Runes(rest)))
	}
	i := bytes.IndexByte(rest, '\\')
	if i < 0 {
		return string(rest)
	}
	var b strings.Builder
	b.Grow(len(rest))
	for ; i >= 0; i = bytes.IndexByte(rest, '\\') {
		b.Write(rest[:i])
		if c := unescaped[rest[i+1]]; c != 0 {
			b.WriteByte(c)
			rest = rest[i+2:]
			continue
		}
		r, n := codePoint(rest[i:])
		b.WriteRune(r)
		rest = rest[i+n:]
	}
	b.Write(rest)
	return b.String()
}

var unescaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// codePoint decodes a \u escape or a pair of them, and returns its length. A
// backslash that begins no escape stands for itself.
func codePoint(s []byte) (rune, int) {
	r, ok := codeUnit(s)
	if !ok {
		return '\\', 1
	}
	if low, ok := codeUnit(s[6:]); ok {
		if pair := utf16.DecodeRune(r, low); pair != utf8.RuneError {
			return pair, 12
		}
	}
	return r, 6
}

func codeUnit(s []byte) (rune, bool) {
	if len(s) < 6 || s[0] != '\\' || s[1] != 'u' {
		return 0, false
	}
	n, err := strconv.ParseUint(string(s[2:6]), 16, 16)
	return rune(n), err == nil
}
