package archive

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/rollout"
	"github.com/threadls/threadls/session/internal/project"
	"github.com/threadls/threadls/transcript"
)

// This file tells a project's sessions from those of another project that was in its folder earlier.

// predates reports whether a time is before the cloning of the repository that is at root now.
func (r remotes) predates(at time.Time, root string) bool {
	if _, known := r.cloned[root]; !known {
		r.cloned[root] = project.ClonedAt(root, r.env)
	}
	return at.Before(r.cloned[root])
}

// A doubt is why a session may have worked on another project than the one in its folder.
type doubt struct {
	project  string // The one in the folder.
	recorded string // The other remote that the session's file has, if any.
}

// voucher returns the name with which the user says that such sessions are the project's after all.
func (d doubt) voucher() string { return cmp.Or(d.recorded, d.project) }

func (d doubt) describe(ids []string) string {
	sessions, list := text.Count(len(ids), "session"), text.Line(strings.Join(ids, ", "), 200)
	if d.recorded != "" {
		return fmt.Sprintf("Left out %s of %s in the folder of %s: %s. If the project was only renamed, run `threadls archive push --earlier %[2]s`.",
			sessions, text.Line(d.recorded, 200), d.project, list)
	}
	return fmt.Sprintf("Left out %s that may be from an earlier project in the folder of %s: %s. If not, run `threadls archive push --earlier %[2]s`.", sessions, d.project, list)
}

// doubts are by session id.
type doubts map[string]doubt

// describe returns a line for each kind.
func (all doubts) describe() (lines []string) {
	ids := map[doubt][]string{}
	for _, id := range slices.Sorted(maps.Keys(all)) {
		ids[all[id]] = append(ids[all[id]], text.ShortID(id))
	}
	for d, ids := range ids {
		lines = append(lines, d.describe(ids))
	}
	slices.Sort(lines)
	return lines
}

// doubtAbout reports whether there is one. What a fork or a pull has copied is for [Service.foreignSource] to judge.
func (s *Service) doubtAbout(r remotes, one local) (d doubt, isDoubtful bool) {
	d.project = one.batch.Project
	switch info := one.info; {
	case info.File != "":
		if recorded := rollout.Remote(info.File); recorded != "" {
			d.recorded = project.RemoteName(recorded)
			return d, d.recorded != d.project
		}
	case info.ForkedFrom != "" || info.Pulled != nil:
		return d, false
	default: // An older clone may have been moved into the folder.
		if commit := s.firstCommit(info.ID); commit != "" && !project.HasCommit(one.root, commit, r.env) {
			return d, true
		}
	}
	return d, r.predates(one.info.CreatedAt, one.root)
}

// firstCommit returns the one that was checked out at a stored session's first checkpoint, or "".
func (s *Service) firstCommit(sessionID string) string {
	log, err := s.library.Roster.Log(sessionID)
	if err != nil { // The push will report that.
		return ""
	}
	for e, err := range log.Whole(0) {
		if err == nil && e.Type == (transcript.CheckpointTaken{}).EventType() {
			return jsonx.Peek[transcript.CheckpointTaken](e.Data).Head
		}
	}
	return ""
}
