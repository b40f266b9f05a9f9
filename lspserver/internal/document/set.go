package document

import "sync"

// A Set is the open documents of one editor. It is safe for concurrent use.
type Set struct {
	mu   sync.Mutex
	open map[string]*entry // By path.
}

type entry struct {
	Document
	// saved is the text when it was last known to be what the file held. A buffer
	// that still has it is not unsaved, only out of date if the file has changed.
	saved    string
	expected *string
	seen     stamp // The file when the editor was last in step with it, or was told that it is not.
}

// Open adds a document.
func (s *Set) Open(d Document) {
	e := &entry{Document: d, saved: d.Text, seen: stampOf(d.Path)}
	if stored, comparable := read(d.Path); comparable && !alike(stored, d.Text) {
		e.saved = stored
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open == nil {
		s.open = map[string]*entry{}
	}
	s.open[d.Path] = e
}

// Change applies changes in order, and returns the new version if the document is open.
func (s *Set) Change(path string, version int32, changes []Change) (Document, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.open[path]
	if e == nil {
		return Document{}, false
	}
	for _, c := range changes {
		e.Text = c.Apply(e.Text)
	}
	e.Version = version
	if e.expected != nil && alike(e.Text, *e.expected) {
		e.saved, e.expected = e.Text, nil
	}
	return e.Document, true
}

// Save notes that the editor has written a document.
func (s *Set) Save(path string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.open[path]; e != nil {
		e.saved, e.seen = e.Text, stampOf(path)
	}
}

// Expect notes that a document is being given the text of its file, which is then no change of the user's.
func (s *Set) Expect(path, stored string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.open[path]; e != nil {
		e.expected = &stored
	}
}

// Close removes a document.
func (s *Set) Close(path string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.open, path)
}

// Get returns a document if it is open.
func (s *Set) Get(path string) (Document, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.open[path]; e != nil {
		return e.Document, true
	}
	return Document{}, false
}

// Unsaved returns the text of a document that the user has changed and not saved.
func (s *Set) Unsaved(path string) (text string, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.open[path]; e != nil && e.unsaved() {
		return e.Text, true
	}
	return "", false
}

func (e *entry) unsaved() bool {
	if e.Text != e.saved && IsOnDisk(e.Path, e.Text) { // The editor has read the file again.
		e.saved = e.Text
	}
	return e.Text != e.saved
}

// An Outdated document is one whose file has changed under it.
type Outdated struct {
	Document
	Unsaved bool
	Stored  *string // What the file holds, unless it is gone or in another encoding.
}

// Outdated returns each such document once for each change of its file.
func (s *Set) Outdated() (list []Outdated) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for path, e := range s.open {
		now := stampOf(path)
		if now == e.seen {
			continue
		}
		e.seen = now
		stored, comparable := read(path)
		o := Outdated{Document: e.Document, Unsaved: e.unsaved()}
		if comparable && now != (stamp{}) {
			o.Stored = &stored
		}
		if o.Stored == nil || !alike(stored, e.Text) && !alike(stored, e.saved) {
			list = append(list, o)
		}
	}
	return list
}
