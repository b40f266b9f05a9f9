package index

import "errors"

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

// scrub does not rely on SQLite's secure_delete, which misses the cells that a page
// has handed to its neighbours, or on that of FTS5, which needs the removed text.
func (s *shard) scrub() error {
	// FTS5 only marks a row as deleted, and a merge drops its words. The first
	// command may do no more than finish a merge that had already copied them.
	const merge = "INSERT INTO events (events) VALUES ('optimize'); INSERT INTO parts (parts) VALUES ('optimize');"
	if _, err := s.db.Exec(merge + merge + "VACUUM"); err != nil {
		return err
	}
	var busy bool
	if err := s.db.QueryRow("PRAGMA wal_checkpoint(TRUNCATE)").Scan(&busy, new(int), new(int)); err != nil {
		return err
	} else if busy {
		return errors.New("another program is reading the index")
	}
	_, err := s.db.Exec("DELETE FROM removed")
	s.disconnect()
	return err
}
