package transcript

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"reflect"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/text"
)

// RenderOptions are the choices that all renderers share.
type RenderOptions struct {
	// Redact replaces keys, tokens and passwords. A renderer returns how many
	// different ones it replaced.
	Redact bool
}

// Redact returns a text without the keys, tokens and passwords that a renderer would replace.
func Redact(s string) string { return RenderOptions{Redact: true}.redactor().text(s) }

const redactedMark = "[REDACTED]"

// A redactor replaces secrets and counts them. A nil one leaves all as it is.
type redactor struct {
	seen map[[sha256.Size]byte]bool
}

func (o RenderOptions) redactor() *redactor {
	if !o.Redact {
		return nil
	}
	return &redactor{seen: map[[sha256.Size]byte]bool{}}
}

func (r *redactor) count() int {
	if r == nil {
		return 0
	}
	return len(r.seen)
}

func (r *redactor) replace(secret string) string {
	r.seen[sha256.Sum256([]byte(secret))] = true
	return redactedMark
}

func (r *redactor) text(s string) string {
	plain := text.Uncoloured(s) // Colours, as from grep, may split a secret.
	var b strings.Builder
	done := 0
	for found := range secrets(plain) {
		b.WriteString(plain[done:found.start])
		b.WriteString(r.replace(plain[found.start:found.end]))
		done = found.end
	}
	if done == 0 {
		return s
	}
	b.WriteString(plain[done:])
	return b.String()
}

// json redacts the strings of a JSON value, which stays valid.
func (r *redactor) json(data []byte) []byte {
	var out []byte
	done, previous := 0, ""
	for in := newDecoder(bytes.NewBuffer(data)); ; {
		if in.PeekKind() != '"' {
			if _, err := in.ReadToken(); err != nil {
				break
			}
			previous = ""
			continue
		}
		quoted, err := in.ReadValue()
		if err != nil {
			break
		}
		unquoted, _ := jsontext.AppendUnquote(nil, quoted) // It mends what it complains of.
		s, end := string(unquoted), int(in.InputOffset())
		var clean string
		if within, n := in.StackIndex(in.StackDepth()); within == '{' && n%2 == 0 && secretKindOf(previous).fits(s, true) {
			clean = r.replace(s)
		} else {
			clean = r.text(s)
		}
		if previous = s; clean != s {
			out = append(append(out, data[done:end-len(quoted)]...), jsonx.MustMarshal(clean)...)
			done = end
		}
	}
	if done == 0 {
		return data
	}
	return append(out, data[done:]...)
}

// redact returns a copy of v with no secret in any field. It goes by
// reflection, so that a field added to a payload cannot be forgotten here.
func redact[T any](r *redactor, v T) T {
	if r != nil {
		r.value(reflect.ValueOf(&v).Elem())
	}
	return v
}

// value redacts v in place. It copies whatever v shares with its original.
func (r *redactor) value(v reflect.Value) {
	if v.Kind() != reflect.Struct && v.IsZero() {
		return
	}
	switch v.Kind() {
	case reflect.String:
		v.SetString(r.text(v.String()))
	case reflect.Struct:
		for i := range v.NumField() {
			if field := v.Field(i); field.CanSet() {
				r.value(field)
			}
		}
		if a, ok := reflect.TypeAssert[*Attachment](v.Addr()); ok && a.isText() {
			a.Data = []byte(r.text(string(a.Data)))
		}
	case reflect.Interface:
		v.Set(r.copyOf(v.Elem()))
	case reflect.Pointer:
		v.Set(r.copyOf(v.Elem()).Addr())
	case reflect.Slice:
		if v.Type() == reflect.TypeFor[json.RawMessage]() {
			v.SetBytes(r.json(v.Bytes()))
		} else if v.Type().Elem().Kind() != reflect.Uint8 {
			v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
			for i := range v.Len() {
				r.value(v.Index(i))
			}
		}
	case reflect.Map:
		clean := reflect.MakeMap(v.Type())
		for key, element := range v.Seq2() {
			clean.SetMapIndex(r.copyOf(key), r.copyOf(element))
		}
		v.Set(clean)
	}
}

func (r *redactor) copyOf(v reflect.Value) reflect.Value {
	clean := reflect.New(v.Type()).Elem()
	clean.Set(v)
	r.value(clean)
	return clean
}
