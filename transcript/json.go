package transcript

import (
	"bufio"
	"fmt"
	"io"

	"github.com/threadls/threadls/internal/jsonx"
)

// WriteJSON streams {version, session, items, warnings}, with one item a line.
func WriteJSON(w io.Writer, c Conversation) error {
	out := bufio.NewWriter(w) // It keeps its first error for Flush.
	fmt.Fprintf(out, "{\"version\":1,\n\"session\":%s,\n\"items\":[", jsonx.MustMarshal(c.Session))
	separator := "\n"
	warnings, err := Fold(c, func(item Item) error {
		_, err := fmt.Fprintf(out, "%s%s", separator, jsonx.MustMarshal(item))
		separator = ",\n"
		return err
	})
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "\n],\n\"warnings\":%s}\n", jsonx.MustMarshal(warnings))
	return out.Flush()
}
