// Package jsonx is the project's one dialect of JSON and JSON Lines.
//
// Nil slices encode as [], and invalid UTF-8 and lone surrogates, which tool
// output often holds, become U+FFFD rather than errors.
package jsonx

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

var lenient = json.JoinOptions(
	jsontext.AllowInvalidUTF8(true),
	jsontext.AllowDuplicateNames(true),
	json.Deterministic(true),
)

// Marshal encodes v on one line.
func Marshal(v any) ([]byte, error) { return json.Marshal(v, lenient) }

// MustMarshal is Marshal for values whose type always encodes.
func MustMarshal(v any) []byte {
	data, err := Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}

// Indent encodes v for people to read.
func Indent(v any) ([]byte, error) { return json.Marshal(v, lenient, jsontext.WithIndent("  ")) }

// Unmarshal decodes data into v, ignoring unknown members.
func Unmarshal(data []byte, v any) error { return json.Unmarshal(data, v, lenient) }

// Peek returns as much of data as fits a T. It is for optional parts of other
// programs' messages, where an unexpected shape means "not given".
func Peek[T any](data []byte) (v T) {
	_ = Unmarshal(data, &v)
	return v
}

// UnmarshalStrict decodes data into v and refuses unknown members. Its errors
// speak of JSON members and types, not of Go's.
func UnmarshalStrict(data []byte, v any) error {
	err := json.Unmarshal(data, v, lenient, json.RejectUnknownMembers(true))
	mismatch, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return err
	}
	name := strings.ReplaceAll(strings.TrimPrefix(string(mismatch.JSONPointer), "/"), "/", ".")
	switch {
	case errors.Is(err, json.ErrUnknownName):
		return fmt.Errorf("%q is unknown; the names are: %s", name, strings.Join(memberNames(mismatch.GoType), ", "))
	case name == "":
		return fmt.Errorf("expected %s", describe(mismatch.GoType))
	}
	return fmt.Errorf("%q must be %s", name, describe(mismatch.GoType))
}

func memberNames(t reflect.Type) (names []string) {
	for _, field := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			names = append(names, name)
		}
	}
	return names
}

func describe(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Int, reflect.Int64:
		return "a whole number"
	case reflect.Slice:
		if t.Elem().Kind() == reflect.Uint8 {
			return "a base64 string"
		}
		return "a list"
	default:
		return "an object"
	}
}
