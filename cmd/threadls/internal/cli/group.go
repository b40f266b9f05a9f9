package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/session/wire"
	"github.com/threadls/threadls/transcript"
)

// This file names a group of attempts where a command would take a session.

func groupID(s transcript.Session) string {
	if s.Attempt == nil {
		return ""
	}
	return s.Attempt.GroupID
}

// DefaultGroup is [DefaultSession] for a group of attempts, and returns its id.
func DefaultGroup(ctx context.Context) (string, error) {
	sessions, used, err := candidates(ctx, func(s transcript.Session) bool { return s.Attempt != nil })
	if len(sessions) == 0 {
		return "", err
	}
	for _, last := range used {
		if i := slices.IndexFunc(sessions, func(s transcript.Session) bool { return s.ID == last.ID || groupID(s) == last.ID }); i >= 0 {
			return groupID(sessions[i]), nil
		}
	}
	if i := slices.IndexFunc(sessions, func(s transcript.Session) bool { return s.Worktree != nil && isHere(s.Cwd) }); i >= 0 {
		return groupID(sessions[i]), nil
	}
	g, err := byFolder("group of attempts", groupsOf(sessions))
	return g.ID, err
}

// groupsOf describes each group among some sessions as one session, in the folder from which it was started. The latest is first.
func groupsOf(sessions []transcript.Session) (groups []transcript.Session) {
	places := map[string]int{}
	for _, s := range sessions {
		if i, known := places[groupID(s)]; known {
			groups[i].Agent += ", " + s.Agent
		} else if s.Attempt != nil {
			if w := s.Worktree; w != nil {
				s.Cwd = w.Origin + strings.TrimPrefix(s.Cwd, w.Path)
			}
			s.ID, s.Attempt, places[groupID(s)] = groupID(s), nil, len(groups)
			groups = append(groups, s)
		}
	}
	slices.SortFunc(groups, func(a, b transcript.Session) int { return cmp.Compare(b.ID, a.ID) })
	return groups
}

// AsGroup is for a command that has failed to find a session. If that is because the id is a group's, it returns the group.
func AsGroup(ctx context.Context, id string, failure error) (wire.Comparison, bool) {
	if id == "" || fault.CodeOf(failure) != fault.NotFound {
		return wire.Comparison{}, false
	}
	c, err := Do(ctx, command.Compare, command.Group{GroupID: id})
	return c, err == nil
}

// CompleteGroups completes a first argument with the ids of this repository's groups.
func CompleteGroups(cmd *cobra.Command, args []string, _ string) (completions []cobra.Completion, _ cobra.ShellCompDirective) {
	if len(args) == 0 {
		list, _ := Do(cmd.Context(), command.List, command.ListArgs{})
		for _, g := range groupsOf(list.Sessions) {
			completions = append(completions, cobra.CompletionWithDesc(text.ShortID(g.ID), text.Line(g.Title, 60)))
		}
	}
	return completions, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}
