// Package review has the subcommands that show what an agent changed, and keep
// it, comment on it or take it back.
//
// The daemon does all of that. This package knows nothing of snapshots or git.
package review

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/spf13/cobra"
	"mvdan.cc/sh/v3/syntax"

	"github.com/threadls/threadls/cmd/threadls/internal/cli"
	"github.com/threadls/threadls/cmd/threadls/internal/term"
	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/session/wire"
)

// turnID returns the id of the turn that the user has named, or "" for none.
func turnID(cmd *cobra.Command, target command.Target, typed string) (string, error) {
	if typed == "" {
		return "", nil
	}
	to, err := findCheckpoint(cmd, target, typed)
	if err == nil && to.TurnID == "" {
		err = fmt.Errorf("%q is a checkpoint, not a turn", typed)
	}
	return to.TurnID, err
}

// ChangesCommand returns `threadls changes`.
func ChangesCommand() *cobra.Command {
	var args command.ChangesArgs
	var turn string
	var asJSON, brief bool
	cmd := &cobra.Command{
		Use:               "changes [ID]",
		Short:             "Show what a session changed, by any means, hunk by hunk",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cli.CompleteSessions,
		RunE: func(cmd *cobra.Command, ids []string) (err error) {
			args.Target = cli.Target(ids)
			if args.TurnID, err = turnID(cmd, args.Target, turn); err != nil {
				return err
			}
			changes, err := cli.Do(cmd.Context(), command.Changes, args)
			if err != nil {
				return err
			} else if asJSON {
				return cli.PrintJSON(changes)
			}
			printChanges(changes, brief)
			return nil
		},
	}
	cmd.Flags().StringVar(&turn, "turn", "", "only this turn's: its number, its id, or last")
	cmd.Flags().BoolVar(&brief, "stat", false, "list only the files")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the changes command's result")
	return cmd
}

func printChanges(changes wire.Changes, brief bool) {
	style, out := term.StyleFor(os.Stdout), new(strings.Builder)
	for i, f := range changes.Files {
		if i > 0 && !brief {
			fmt.Fprintln(out)
		}
		fmt.Fprintln(out, style.Bold(text.Line(f.Path, 400)), style.Dim(f.Facts()))
		for _, h := range f.Hunks {
			if !brief {
				printHunk(out, style, h)
			}
		}
	}
	cli.Page(out.String())
	if n := len(changes.Comments); n > 0 {
		cli.Say("\n%s not sent yet; `threadls comments` shows them.", text.Count(n, "comment"))
	}
	if verdict := changes.Verdict(); len(changes.Files) == 0 && verdict != "" {
		cli.Say("%s", verdict)
	}
	for _, warning := range changes.Notes() {
		cli.Tell(warning)
	}
}

func printHunk(out io.Writer, style term.Style, h wire.Hunk) {
	fmt.Fprintln(out, style.Yellow(h.ID), style.Dim(fmt.Sprintf("line %d · %s", h.Line, h.Facts())))
	for line := range strings.Lines(h.Diff) {
		if h.State != wire.HunkReverted && !strings.HasPrefix(line, "@@") {
			fmt.Fprintln(out, "  "+style.DiffLine(strings.TrimRight(line, "\r\n")))
		}
	}
}

// selection reads a hunk's id or a path, which like any argument is relative to the shell's folder.
func selection(cmd *cobra.Command, target command.Target, turn string, names []string, all bool) (sel wire.Selection, err error) {
	if sel.All = all; all == (len(names) == 1) {
		return sel, cli.Usagef("name a hunk or a file, or give --all")
	}
	if sel.TurnID, err = turnID(cmd, target, turn); err != nil || all {
		return sel, err
	}
	changes, err := cli.Do(cmd.Context(), command.Changes, command.ChangesArgs{Target: target, TurnID: sel.TurnID})
	for _, f := range changes.Files {
		if slices.ContainsFunc(f.Hunks, func(h wire.Hunk) bool { return h.ID == names[0] }) {
			sel.HunkID = names[0]
			return sel, nil
		}
	}
	sel.Path = inWorkspace(changes.Cwd, names)[0]
	return sel, err
}

// asTyped rewords a failure to find a file, since the name may have been meant as a hunk's.
func asTyped(err error, names []string) error {
	if fault.CodeOf(err) == fault.NotFound && len(names) == 1 && strings.Contains(err.Error(), filepath.Clean(names[0])) {
		return fmt.Errorf("there is no hunk or changed file %s; `threadls changes` lists them, and an id from its --turn needs that flag here too", text.Line(names[0], 200))
	}
	return err
}

// inWorkspace makes paths absolute, unless the shell is outside the workspace, as beside a worktree.
func inWorkspace(workspace string, paths []string) (list []string) {
	dir, _ := filepath.EvalSymlinks(cli.ClientOptions().Dir)
	rel, err := filepath.Rel(workspace, dir)
	for _, path := range paths {
		if err == nil && filepath.IsLocal(rel) && !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		list = append(list, path)
	}
	return list
}

// KeepCommand returns `threadls keep`.
func KeepCommand() *cobra.Command {
	var args command.KeepArgs
	var turn string
	cmd := &cobra.Command{
		Use:               "keep [HUNK|FILE]",
		Short:             "Mark changes as reviewed",
		ValidArgsFunction: completeHunks,
		Args:              cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, names []string) (err error) {
			if args.Selection, err = selection(cmd, args.Target, turn, names, args.All); err != nil {
				return err
			}
			kept, err := cli.Do(cmd.Context(), command.Keep, args)
			if err == nil {
				cli.Say("Kept %s.", text.Count(kept.Hunks, "hunk"))
			}
			return asTyped(err, names)
		},
	}
	cli.SessionFlag(cmd, &args.Target)
	cmd.Flags().StringVar(&turn, "turn", "", "among this turn's changes")
	cmd.Flags().BoolVar(&args.All, "all", false, "all that are not reviewed yet")
	return cmd
}

func includeFlag(cmd *cobra.Command, include *[]string) {
	cmd.Flags().StringArrayVar(include, "include", nil, "a file, as it is listed, in which to take back what is not the agent's too (repeatable)")
}

// RevertCommand returns `threadls revert`.
func RevertCommand() *cobra.Command {
	var args command.RevertArgs
	var turn string
	cmd := &cobra.Command{
		Use:               "revert [HUNK|FILE]",
		Short:             "Take changes back, and keep what you have done since",
		ValidArgsFunction: completeHunks,
		Args:              cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, names []string) (err error) {
			if args.Selection, err = selection(cmd, args.Target, turn, names, args.All); err != nil {
				return err
			}
			reverted, err := cli.Do(cmd.Context(), command.Revert, args)
			if args.DryRun && err == nil {
				printPreview("the workspace", reverted)
				return nil
			}
			return printRestored(args.Target, reverted, asTyped(err, names))
		},
	}
	cli.SessionFlag(cmd, &args.Target)
	includeFlag(cmd, &args.Include)
	cmd.Flags().BoolVar(&args.DryRun, "dry-run", false, "only show what would happen")
	cmd.Flags().StringVar(&turn, "turn", "", "among this turn's changes")
	cmd.Flags().BoolVar(&args.All, "all", false, "all that are not reviewed yet")
	return cmd
}

func printRestored(in command.Target, r wire.Restored, err error) error {
	return printRest(in, r, err, "")
}

// printRest is printRestored with the command that takes what was left, if repeating this one does not.
func printRest(in command.Target, r wire.Restored, err error, again string) error {
	if err != nil {
		return err
	}
	cli.Say("%s", r.Summary)
	printLeftovers(r, again)
	if r.UndoID != "" {
		cli.Say("`%s` takes that back.", undoLine(in, r.UndoID))
	}
	return nil
}

// undoLine names the session, since another may be the default by the time that the user runs it.
func undoLine(in command.Target, undoID string) string {
	line := "threadls undo " + text.ShortID(undoID)
	switch {
	case uuid.Validate(in.SessionID) == nil:
		return line + " --session " + text.ShortID(in.SessionID)
	case in.SessionID != "": // It may be only the start of an id.
		return line + " --session " + in.SessionID
	}
	return line
}

func printLeftovers(r wire.Restored, again string) {
	for _, f := range r.Skipped {
		if path, err := syntax.Quote(f.Path, syntax.LangBash); f.CanChoose && err == nil {
			cli.Say("  `%s--include %s` takes that file back too.", again, path)
		}
	}
	for _, warning := range r.Warnings {
		cli.Tell(warning)
	}
}
