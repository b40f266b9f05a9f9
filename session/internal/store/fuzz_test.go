package store

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/threadls/threadls/internal/fuzzseed"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/transcript"
)

// lines returns the events after a seq, which must have no gap.
func lines(t *testing.T, v View, after int64) (all []string) {
	for e, err := range v.Whole(after) {
		check(t, err)
		if strings.Contains(string(e.Data), "is damaged in the log") {
			e.At = time.Time{} // It is borrowed from a neighbour.
		}
		line := jsonx.MustMarshal(e)
		if after++; e.Seq != after || !json.Valid(line) {
			t.Fatalf("event %d is %s", after, line)
		}
		all = append(all, string(line))
	}
	if after != v.LastSeq {
		t.Fatalf("the events end at %d, not at %d", after, v.LastSeq)
	}
	return all
}

func FuzzADamagedLogOpensAndGoesOn(f *testing.F) {
	s, log := create(f, f.TempDir())
	check(f, log.Append(notice("second 🌱"), Record{Draft: &Draft{ItemID: "1", Text: "draft"}}, Record{Mark: &Mark{NativeID: "n", Seq: 2}}, notice("third")))
	short, err := os.ReadFile(log.path())
	check(f, err)
	for range 12 { // Enough for a search to bisect it.
		check(f, log.Append(notice(strings.Repeat("rain ", 100))))
	}
	log.Rest()
	long, err := os.ReadFile(log.path())
	check(f, err)
	header, _, _ := strings.Cut(string(short), "\n")
	header += "\n"
	fuzzseed.Add(f, 200, string(short[len(header):]), string(long[len(header):]))
	f.Add(`{"seq":9223372036854775807,"data":{}}` + "\n")
	f.Add(`{"seq":1,"data":{},"seq":3}` + "\n" + `{"seq":2,"data":{}}` + "\n")

	f.Fuzz(func(t *testing.T, records string) {
		check(t, os.RemoveAll(log.cachePath()))
		check(t, os.WriteFile(log.path(), []byte(header+records), 0o600))
		damaged, _ := load(t, s)
		if damaged.LastSeq() > int64(len(header+records)) {
			t.Fatalf("%d bytes are taken for %d events", len(records), damaged.LastSeq())
		}
		before := lines(t, damaged.View(), 0)
		for _, after := range []int{len(before) / 3, len(before) / 2, max(0, len(before)-2)} {
			// If lines are out of order, which of them count as damaged depends on where reading begins.
			if got := lines(t, damaged.View(), int64(after)); isSorted(records) && !slices.Equal(got, before[after:]) {
				t.Fatalf("the events after %d are\n%.200q, want\n%.200q", after, got, before[after:])
			}
		}

		next := notice("next")
		check(t, damaged.Append(next))
		damaged.Rest()
		want := slices.Concat(before, []string{string(jsonx.MustMarshal(next.Event))})
		for _, how := range []string{"with", "without"} {
			again, _ := load(t, s)
			if got := lines(t, again.View(), 0); !slices.Equal(got, want) {
				t.Fatalf("%s its cache, the log goes on as\n%.200q, want\n%.200q", how, got, want)
			}
			check(t, os.RemoveAll(log.cachePath()))
		}
	})
}

func isSorted(records string) bool {
	var last int64
	for line := range strings.Lines(records) {
		if seq := seqOf([]byte(line)); seq > last {
			last = seq
		} else if seq > 0 {
			return false
		}
	}
	return true
}

func FuzzALongFieldIsCutAndRestored(f *testing.F) {
	fuzzseed.Add(f, 12, `"é🌱\n@"`, `{"command":"@","n":1,"list":[true,"b"]}`, `["@",1e999]`, "\"\x9f\x8c@\"") // Few, since each is long.
	blobs := Blobs(f.TempDir())
	f.Fuzz(func(t *testing.T, field string) {
		data := []byte(`{"field":` + strings.Replace(field, "@", strings.Repeat("x", transcript.MaxField), 1) + "}")
		var want map[string]json.RawMessage
		if jsonx.Unmarshal(data, &want) != nil || len(want) != 1 {
			return
		}
		short, err := blobs.cut(data, longText{})
		check(t, err)
		if kept := tape.Parse(short).Get("field"); !json.Valid(short) || kept.Raw()[0] != want["field"][0] || len(kept.Str()) > transcript.MaxField {
			t.Errorf("%q is cut to %.100s", field, short)
		}
		// A string may come back with other escapes.
		whole := tape.Parse(jsonx.MustMarshal(want)).Get("field")
		got := tape.Parse(jsonx.MustMarshal(blobs.restore(short))).Get("field")
		if got.Str() != whole.Str() || !whole.IsString() && !bytes.Equal(got.Raw(), whole.Raw()) {
			t.Errorf("%q is restored as %.100s", field, got.Raw())
		}
	})
}
