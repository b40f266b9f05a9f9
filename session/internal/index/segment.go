package index

import (
	"database/sql"
	"iter"
)

// A shard keeps its words in segments. A segment is a sorted run of blocks, each of which
// is a row that is found by its last word. Writers only add segments, each with a higher
// number than the last. A search reads all of them, so a word may be in any.

const (
	blockSize = 4000   // A block is larger only if it has a single word.
	afterAll  = "\xff" // It sorts after any word, since words are UTF-8.
)

// newSegment returns the number of an empty segment.
func (w *Writer) newSegment() (segment int64) {
	w.scan("INSERT INTO segments DEFAULT VALUES RETURNING id", nil, &segment)
	return segment
}

// writeLists adds words to a segment, with their lists. They must ascend from those that it has.
func (w *Writer) writeLists(segment int64, lists iter.Seq2[string, list]) {
	var entries block
	var last string
	size := 0
	endBlock := func() {
		if len(entries) > 0 {
			w.exec("INSERT INTO blocks (segment, last, entries) VALUES (?, ?, ?)", segment, last, []byte(entries))
			entries, size = entries[:0], size+len(entries)
		}
	}
	for word, l := range lists {
		if len(l) > 0 {
			if len(entries)+len(word)+len(l) > blockSize {
				endBlock()
			}
			entries, last = entries.append(word, l), word
		}
	}
	endBlock()
	w.exec("UPDATE segments SET size = size + ? WHERE id = ?", size, segment)
}

// selectBlocks finds the blocks that may have a word from ?1 to ?2.
const selectBlocks = `
SELECT blocks.id, segment, entries FROM segments CROSS JOIN blocks ON segment = segments.id
WHERE last BETWEEN ?1 AND coalesce((SELECT min(last) FROM blocks WHERE segment = segments.id AND last >= ?2), ?2)`

// A storedBlock is a row of [selectBlocks].
type storedBlock struct {
	id, segment int64
	entries     []byte
}

// removals has, for each session that was removed, the last segment that there was then.
// Words in later segments are of a session that has been added again.
type removals map[int64]int64

const selectRemovals = "SELECT key, through FROM removed"

func readRemovals(query *sql.Stmt) (removals, error) {
	r := removals{}
	rows, err := query.Query()
	if err != nil {
		return nil, err
	}
	return r, eachRow(rows, func(rows *sql.Rows) error {
		var key, through int64
		err := rows.Scan(&key, &through)
		r[key%ShardKeys] = through
		return err
	})
}

// covers reports whether what a segment has of a session no longer counts.
func (r removals) covers(segment, session int64) bool { return segment <= r[session] }
