package index

import (
	"database/sql"
	"errors"
)

// Scrub rids one shard of all that is left of removed sessions, and reports whether
// any needed that. If it is cut off, the shard still does. No writer may be open.
func (x *Index) Scrub() (scrubbed bool, err error) {
	for _, s := range x.all() {
		if s.soiled {
			err := s.scrub()
			s.soiled = err != nil
			return true, err
		}
	}
	return false, nil
}

// scrub does not rely on SQLite's secure_delete, which misses the cells that a page has handed to its neighbours.
func (s *shard) scrub() (err error) {
	for more := true; more; {
		if more, err = s.merge((*Writer).soiledSegment); err != nil {
			return err
		}
	}
	if _, err := s.db.Exec("VACUUM"); err != nil {
		return err
	}
	var busy bool
	if err := s.db.QueryRow("PRAGMA wal_checkpoint(TRUNCATE)").Scan(&busy, new(int), new(int)); err != nil {
		return err
	} else if busy {
		return errors.New("another program is reading the index")
	}
	_, err = s.db.Exec("DELETE FROM removed")
	s.disconnect()
	return err
}

// soiledSegment returns one segment that may have words of a removed session, if there is any.
func (w *Writer) soiledSegment() []int64 {
	var segment sql.NullInt64
	if w.scan("SELECT min(id) FROM segments WHERE id <= (SELECT max(through) FROM removed)", nil, &segment); !segment.Valid {
		return nil
	}
	return []int64{segment.Int64}
}
