package index

import (
	"encoding/binary"
	"errors"
)

// This file has the format of a block. Numbers are varints, and a field is some bytes after their length.
//
//	block = {field(word) field(list)}  with the words in ascending order
//	list  = {session field(steps)}     a session is its key, less the first key of its shard
//	steps = {words<<1 | events<<1+1 position}
//
// Each step leads from one occurrence to the next: some words on in the same event, or to a position
// some events on. A list may name a session often and in any order, so two lists join to make one.

// errMalformed says that SQLite could read a block, but that its bytes make no sense.
var errMalformed = errors.New("the index has a malformed block")

// An occurrence is one place of a word in a session: the event's seq, followed by how many of its words precede this one.
type occurrence int64

const (
	positionBits = 32
	maxPosition  = 1<<positionBits - 1
)

func occurrenceAt(seq, position int64) occurrence { return occurrence(seq<<positionBits | position) }

func (o occurrence) seq() int64      { return int64(o >> positionBits) }
func (o occurrence) position() int64 { return int64(o & maxPosition) }

// appendStep appends the step between two occurrences. The first step is from 0. One that goes back takes the most room.
func appendStep(steps []byte, from, to occurrence) []byte {
	events := to.seq() - from.seq()
	if events == 0 && to >= from {
		return binary.AppendUvarint(steps, uint64(to-from)<<1)
	}
	return binary.AppendUvarint(binary.AppendUvarint(steps, uint64(events)<<1|1), uint64(to.position()))
}

// appendOccurrences appends those that some steps lead to.
func appendOccurrences(all []occurrence, steps []byte) ([]occurrence, error) {
	var o occurrence
	for len(steps) > 0 {
		step, n := binary.Uvarint(steps)
		if n <= 0 {
			return nil, errMalformed
		}
		if steps = steps[n:]; step&1 == 0 {
			o += occurrence(step >> 1)
		} else {
			position, n := binary.Uvarint(steps)
			if n <= 0 {
				return nil, errMalformed
			}
			o, steps = occurrenceAt(o.seq()+int64(step)>>1, int64(position)), steps[n:]
		}
		all = append(all, o)
	}
	return all, nil
}

// A list is where a word occurs.
type list []byte

func (l list) append(session int64, steps []byte) list {
	return appendField(binary.AppendUvarint(l, uint64(session)), steps)
}

// each passes visit each session of a list with its steps, until that fails.
func (l list) each(visit func(session int64, steps []byte) error) error {
	for len(l) > 0 {
		session, n := binary.Uvarint(l)
		if n <= 0 || session >= ShardKeys {
			return errMalformed
		}
		steps, rest, err := cutField(l[n:])
		if err == nil {
			err = visit(int64(session), steps)
		}
		if l = rest; err != nil {
			return err
		}
	}
	return nil
}

// A block is some words, each with its list.
type block []byte

func (b block) append(word string, l list) block { return appendField(appendField(b, []byte(word)), l) }

// cut returns the first word of a block, its list, and the rest.
func (b block) cut() (word []byte, l list, rest block, err error) {
	if word, rest, err = cutField(b); err == nil {
		l, rest, err = cutField(rest)
	}
	return word, l, rest, err
}

func appendField(data, field []byte) []byte {
	return append(binary.AppendUvarint(data, uint64(len(field))), field...)
}

// cutField returns the field with which data begins, which is never empty, and the rest.
func cutField(data []byte) (field, rest []byte, err error) {
	size, n := binary.Uvarint(data)
	if n <= 0 || size == 0 || size > uint64(len(data)-n) {
		return nil, nil, errMalformed
	}
	return data[n:][:size], data[n:][size:], nil
}
