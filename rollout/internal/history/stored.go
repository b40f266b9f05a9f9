package history

import (
	"errors"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/rollout/internal/source"
)

// Stored is a session that its agent changes in place, as it is now.
type Stored struct {
	Header Header // Its title is the one that the session was given, if any.
	source.Table
	Close func() // If it is set, it must be called, even after an error.
}

// A Database is a format whose sessions share one SQLite file.
type Database struct {
	// Holds reports whether a file is of this format.
	Holds func(*source.Database) bool
	// List returns a stamp for each session, by id, without reading the conversations.
	List func(*source.Database) (map[string]source.Stamp, error)
	// Load returns a session, whose table reads from the database.
	Load func(db *source.Database, id string) (Stored, error)
}

// ErrUnknownVersion is to be wrapped by a format that can tell.
var ErrUnknownVersion = errors.New("it is of a version that threadls does not know")

// Number returns the number in a column, or 0.
func Number(column string) int64 {
	n, _ := strconv.ParseInt(column, 10, 64)
	return n
}

// Raw returns a value for an [Object] to hold as it is.
func Raw(v tape.Value) jsontext.Value {
	if !v.Exists() {
		return jsontext.Value("null")
	}
	return v.Raw()
}

// Members returns those members of v that exist. A format picks the ones that stay as they are.
func Members(v tape.Value, names ...string) Object {
	picked := Object{}
	for _, name := range names {
		if member := v.Get(name); member.Exists() {
			picked[name] = Raw(member)
		}
	}
	return picked
}

// Record returns an object as a record of a [source.Table], which is a damaged one if the object cannot be encoded.
func Record(o Object) []byte {
	data, err := jsonx.Marshal(o)
	if err != nil {
		return nil
	}
	return data
}
