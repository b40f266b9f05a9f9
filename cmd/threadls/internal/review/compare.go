package review

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/threadls/threadls/cmd/threadls/internal/cli"
	"github.com/threadls/threadls/cmd/threadls/internal/converse"
	"github.com/threadls/threadls/cmd/threadls/internal/term"
	"github.com/threadls/threadls/internal/client"
	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/session/wire"
)

type compareFlags struct {
	diff, pick         string
	apply              applyFlags
	discard, keep, yes bool
	brief, json        bool

	group command.Group // Its whole id, once that is known.
}

// CompareCommand returns `threadls compare`.
func CompareCommand() *cobra.Command {
	var f compareFlags
	cmd := &cobra.Command{
		Use:   "compare [ID]",
		Short: "Put several attempts side by side, and pick one",
		Long: "Put the attempts of `run --agent A,B` or `run --attempts N` side by side. ID is the group's, or one of its sessions'.\n" +
			"An attempt is named by its number, its agent or its session's id.",
		Example:           "  threadls compare\n  threadls compare --diff 1,2\n  threadls compare --pick claude",
		SuggestFor:        []string{"attempts", "pick"},
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cli.CompleteGroups,
		Annotations:       cli.ChoosesSession,
		RunE: func(cmd *cobra.Command, ids []string) (err error) {
			if err := f.check(cmd); err != nil {
				return err
			}
			if f.group.GroupID = cli.Target(ids).SessionID; f.group.GroupID == "" {
				if f.group.GroupID, err = cli.DefaultGroup(cmd.Context()); err != nil {
					return err
				}
			}
			c, err := cli.Do(cmd.Context(), command.Compare, f.group)
			switch f.group.GroupID = c.GroupID; {
			case err != nil:
				return err
			case f.diff != "":
				return f.showDiff(cmd.Context(), c)
			case f.pick != "":
				return f.pickOne(cmd.Context(), c)
			case f.discard:
				return discardRest(cmd.Context(), command.DiscardAttemptsArgs{Group: f.group, Confirm: f.yes}, c)
			case f.json:
				return cli.PrintJSON(c)
			}
			term.NewPrinter(os.Stdout).Comparison(c)
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.diff, "diff", "", "show the diff between two attempts, as in 1,2, or the changes of one")
	flags.BoolVar(&f.brief, "stat", false, "with --diff, list only the files")
	flags.StringVar(&f.pick, "pick", "", "apply this attempt, and offer to discard the rest")
	flags.BoolVar(&f.discard, "discard", false, "with --pick, discard the rest without asking; alone, discard all that are not applied")
	flags.BoolVar(&f.keep, "keep", false, "with --pick, keep the rest without asking")
	flags.BoolVarP(&f.yes, "yes", "y", false, "with --discard, do not ask")
	flags.BoolVar(&f.json, "json", false, "print the compare command's result, or with --diff that of diffAttempts")
	f.apply.add(cmd)
	for _, pair := range [][]string{{"diff", "pick"}, {"diff", "discard"}, {"discard", "keep"}, {"json", "pick"}, {"json", "discard"}} {
		cmd.MarkFlagsMutuallyExclusive(pair...)
	}
	return cmd
}

func (f *compareFlags) check(cmd *cobra.Command) error {
	for _, need := range [][2]string{{"keep", "pick"}, {"include", "pick"}, {"markers", "pick"}, {"send-back", "pick"}, {"branch", "pick"}, {"stat", "diff"}, {"yes", "discard"}} {
		if cmd.Flags().Changed(need[0]) && !cmd.Flags().Changed(need[1]) {
			return cli.Usagef("--%s goes with --%s", need[0], need[1])
		}
	}
	if cmd.Flags().Changed("pick") && f.pick == "" || cmd.Flags().Changed("diff") && f.diff == "" {
		return cli.Usagef("name an attempt, by its number, its agent or its session's id")
	}
	return f.apply.resolve(cmd)
}

// numberOf finds the attempt that the user names. The daemon knows best why there is none with a number.
func numberOf(c wire.Comparison, name string) (int, error) {
	name = strings.TrimSpace(name)
	if n, err := strconv.Atoi(name); err == nil && n > 0 && len(name) < 4 {
		return n, nil
	}
	var labels []string
	var found []int
	for _, a := range c.Attempts {
		id := a.Session.ID
		if labels = append(labels, a.Label); a.Session.Agent == name || len(name) >= 4 && (strings.HasPrefix(id, name) || strings.HasSuffix(id, name)) {
			found = append(found, a.Number)
		}
	}
	if len(found) != 1 {
		return 0, cli.Usagef("%q fits %s; give the number of one of: %s", name, text.Count(len(found), "attempt"), strings.Join(labels, ", "))
	}
	return found[0], nil
}

func (f *compareFlags) showDiff(ctx context.Context, c wire.Comparison) error {
	args, names := command.DiffAttemptsArgs{Group: f.group}, strings.Split(f.diff, ",")
	if len(names) > 2 {
		return cli.Usagef("--diff takes one attempt or two, as in 1,2")
	}
	for _, name := range names {
		number, err := numberOf(c, name)
		if args.From, args.To = args.To, number; err != nil {
			return err
		}
	}
	diff, err := cli.Do(ctx, command.DiffAttempts, args)
	if err != nil {
		return err
	} else if f.json {
		return cli.PrintJSON(diff)
	}
	style, out := term.StyleFor(os.Stdout), new(strings.Builder)
	fmt.Fprintln(out, style.Dim("attempts "+text.ShortID(c.GroupID)+" · "+diff.Title))
	for _, file := range diff.Files {
		if !f.brief {
			fmt.Fprintln(out)
		}
		fmt.Fprintln(out, style.Bold(text.Line(file.Path, 400)), style.Dim(file.Facts()))
		for _, h := range file.Hunks {
			for line := range strings.Lines(h.Diff) {
				if !f.brief {
					fmt.Fprintln(out, "  "+style.DiffLine(strings.TrimRight(line, "\r\n")))
				}
			}
		}
	}
	if len(diff.Files) == 0 {
		fmt.Fprintln(out, "No file differs.")
	}
	cli.Page(out.String())
	return nil
}

func (f *compareFlags) pickOne(ctx context.Context, c wire.Comparison) error {
	number, err := numberOf(c, f.pick)
	if err != nil {
		return err
	}
	args := command.PickAttemptArgs{Group: f.group, Number: number, Apply: f.apply.Apply}
	var picked wire.Picked
	pick := func(daemon client.Executor, _ command.Target) (turnID string, _ error) {
		if picked, err = client.Do(ctx, daemon, command.PickAttempt, args); err == nil {
			cli.NoteSession(picked.SessionID)
			printPicked(c, number, picked)
		}
		return picked.TurnID, err
	}
	if session := sessionOf(c, number); args.OnConflict == wire.ConflictSendBack && session.SessionID != "" {
		err = converse.FollowTurn(ctx, session, pick)
	} else {
		daemon := client.New(cli.ClientOptions())
		defer daemon.Close()
		_, err = pick(daemon, session)
	}
	id := text.ShortID(c.GroupID)
	switch {
	case err != nil:
		return err
	case picked.TurnID != "":
		cli.Say("Nothing is applied or discarded yet. `threadls compare %s --pick %d` tries again.", id, number)
		return nil
	case len(picked.Marked) > 0:
		cli.Say("Nothing was discarded, because of the conflicts. `threadls compare %s --discard` discards the rest.", id)
		return nil
	case picked.Offer == "":
		return nil
	case !f.discard && (f.keep || !accepts(picked.Offer)):
		cli.Say("The others are kept. `threadls compare %s --discard` discards them.", id)
		return nil
	}
	return discardRest(ctx, command.DiscardAttemptsArgs{Group: f.group, Keep: number, Confirm: true}, c)
}

func accepts(offer string) bool {
	answer, _ := cli.Ask(strings.Join(term.Wrap(offer+" [y/N]", term.Columns(os.Stderr)-4), "\n") + " ")
	return cli.IsYes(answer)
}

func sessionOf(c wire.Comparison, number int) command.Target {
	for _, a := range c.Attempts {
		if a.Number == number {
			return command.Target{SessionID: a.Session.ID}
		}
	}
	return command.Target{}
}

func printPicked(c wire.Comparison, number int, picked wire.Picked) {
	cli.Say("Picked attempt %d/%d of %s. %s", number, c.Attempts[0].Session.Attempt.Of, text.ShortID(c.GroupID), picked.Summary)
	if printLeftovers(picked.Restored, ""); picked.UndoID != "" {
		cli.Say("`%s` takes that back.", undoLine(command.Target{SessionID: picked.SessionID}, picked.UndoID))
	}
}

func discardRest(ctx context.Context, args command.DiscardAttemptsArgs, c wire.Comparison) error {
	result, err := cli.Do(ctx, command.DiscardAttempts, args)
	if loss, asks := fault.Question(err); asks {
		if args.Confirm, err = true, cli.Confirm(fmt.Sprintf("%s\n%s Go ahead?", text.Line(c.Title, 80), loss)); err == nil {
			result, err = cli.Do(ctx, command.DiscardAttempts, args)
		}
	}
	if err != nil {
		return err
	}
	cli.Say("%s", result.Summary)
	for _, d := range result.Discarded {
		if d.UndoID != "" {
			cli.Say("`threadls undo %s --session %s` restores %s.", text.ShortID(d.UndoID), text.ShortID(d.SessionID), d.Label)
		}
	}
	for _, warning := range result.Warnings {
		cli.Tell(warning)
		err = cli.ErrReported
	}
	return err
}
