package rollout

import (
	"bytes"

	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/rollout/internal/source"
	"github.com/threadls/threadls/transcript"
)

// Readings returns what the end of a file says of its agent's usage limits, oldest first.
func Readings(path string) (readings []transcript.Reading, err error) {
	const glance = 256 << 10
	if isInDatabase(path) || claimant(path) != nil { // Only logs of lines have any.
		return nil, nil
	}
	f, err := source.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	format, err := detect(f)
	if format == nil || format.Reading == nil {
		return nil, err
	}
	var parser tape.Parser
	for line := range bytes.Lines(f.Tail(glance)) {
		record, _ := parser.Prefix(bytes.TrimLeft(line, "\x00"+source.Blanks))
		if r := format.Reading(record); r.Served || r.Refusal != nil || len(r.Windows) > 0 {
			r.At = record.Get("timestamp").Time()
			readings = append(readings, r)
		}
	}
	return readings, nil
}
