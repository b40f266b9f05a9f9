package archive

import (
	"time"

	"github.com/threadls/threadls/internal/jsonx"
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

// mayBeAnothers reports whether a session may have worked on another project than the one in its folder.
// What a fork or a pull has copied is for [Service.foreignSource] to judge.
func (s *Service) mayBeAnothers(r remotes, one local) bool {
	switch info := one.info; {
	case info.File != "":
		if recorded := rollout.Remote(info.File); recorded != "" {
			return project.RemoteName(recorded) != one.batch.Project
		}
	case info.ForkedFrom != "" || info.Pulled != nil:
		return false
	default: // An older clone may have been moved into the folder.
		if commit := s.firstCommit(info.ID); commit != "" && !project.HasCommit(one.root, commit, r.env) {
			return true
		}
	}
	return r.predates(one.info.CreatedAt, one.root)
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
