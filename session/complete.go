package session

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/threadls/threadls/internal/mention"
	"github.com/threadls/threadls/session/internal/project"
	"github.com/threadls/threadls/transcript"
)

// A Completion is a way to finish a word of a prompt.
type Completion struct {
	Text   string `json:"text"`             // The whole word, with its @ or slash.
	Detail string `json:"detail,omitempty"` // What a command does.
}

const maxCompletions = 100

// Complete returns the best ways to finish an @file in a folder, or a /command of an agent.
func (m *Manager) Complete(_ context.Context, caller Caller, cwd, agentName, word string) (list []Completion, err error) {
	dir, err := caller.folder(cwd)
	if err != nil {
		return nil, err
	}
	if typed, ok := strings.CutPrefix(word, "@"); ok {
		files := m.files.get(dir, 5*time.Second, func() []string { return project.Files(dir, caller.env()) })
		for _, file := range best(files, strings.Trim(typed, `"`), func(file string) string { return file }) {
			list = append(list, Completion{Text: mention.Mention{Path: file}.String()})
		}
	}
	if typed, ok := strings.CutPrefix(word, "/"); ok {
		current, err := m.setup(dir, caller.env())
		if err = cmp.Or(caller.mayLaunchIn(dir), err); err != nil {
			return nil, err
		}
		agentName = current.choose(transcript.SessionConfigured{Agent: agentName}).Agent
		skills := m.skills.get(agentName+"\x00"+dir, time.Minute, func() []Skill {
			if driver, _, _ := current.launch(agentName); driver == nil {
				return nil
			}
			// An editor cancels with each key, and the next key needs the answer too.
			return current.inspect(m.ctx, agentName).Skills
		})
		for _, skill := range best(current.withSkills(skills), typed, func(s Skill) string { return s.Name }) {
			list = append(list, Completion{"/" + skill.Name, skill.Description})
		}
	}
	return list, nil
}

// best returns the candidates whose names have the typed letters in order, the closest first.
func best[T any](candidates []T, typed string, name func(T) string) (found []T) {
	type match struct{ index, rank, length int }
	var matches []match
	typed = strings.ToLower(typed)
	for i, c := range candidates {
		s := strings.ToLower(name(c))
		ranks := []bool{strings.HasPrefix(path.Base(s), typed), strings.HasPrefix(s, typed), strings.Contains(s, typed), hasInOrder(s, typed)}
		if rank := slices.Index(ranks, true); rank >= 0 {
			matches = append(matches, match{i, rank, len(s)})
		}
	}
	slices.SortStableFunc(matches, func(a, b match) int { return cmp.Or(a.rank-b.rank, a.length-b.length) })
	for _, m := range matches[:min(len(matches), maxCompletions)] {
		found = append(found, candidates[m.index])
	}
	return found
}

func hasInOrder(s, letters string) bool {
	for _, letter := range letters {
		var found bool
		if _, s, found = strings.Cut(s, string(letter)); !found {
			return false
		}
	}
	return true
}

// A recent holds the latest answer to a question that each key press asks again.
type recent[T any] struct {
	mu    sync.Mutex
	key   string
	at    time.Time
	value T
}

func (r *recent[T]) get(key string, life time.Duration, compute func() T) T {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.key != key || time.Since(r.at) > life {
		r.value = compute()
		r.key, r.at = key, time.Now()
	}
	return r.value
}
