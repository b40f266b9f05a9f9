package review

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/threadls/threadls/cmd/threadls/internal/cli"
	"github.com/threadls/threadls/cmd/threadls/internal/converse"
	"github.com/threadls/threadls/cmd/threadls/internal/term"
	"github.com/threadls/threadls/internal/client"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/session/wire"
)

// Command returns `threadls review`.
func Command() *cobra.Command {
	var turn string
	cmd := &cobra.Command{
		Use:               "review [ID]",
		Short:             "Go through the pending hunks, and keep, revert or comment on each",
		Long:              "Go through the pending hunks, as `git add -p` does. Each answer takes effect at once.\n\n" + walkHelp,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cli.CompleteSessions,
		RunE: func(cmd *cobra.Command, ids []string) error {
			daemon := client.New(cli.ClientOptions())
			defer daemon.Close()
			got, err := client.Do(cmd.Context(), daemon, command.Get, cli.Target(ids))
			if err != nil {
				return err
			}
			w := &walk{ctx: cmd.Context(), daemon: daemon, in: bufio.NewReader(os.Stdin), style: term.StyleFor(os.Stdout), seen: map[string]bool{}}
			w.of.SessionID = got.Session.ID
			if w.of.TurnID, err = turnID(cmd, w.of.Target, turn); err != nil {
				return err
			}
			return w.run()
		},
	}
	cmd.Flags().StringVar(&turn, "turn", "", "only this turn's: its number, its id, or last")
	return cmd
}

const walkHelp = `y  keep this hunk
n  revert this hunk
c  comment on this hunk, and decide again
s  skip it
a  keep this hunk and the rest of the file's
d  revert this hunk and the rest of the file's
q  quit`

// A walk puts a session's pending hunks to the user, one by one.
type walk struct {
	ctx    context.Context
	daemon client.Executor
	in     *bufio.Reader
	style  term.Style
	of     command.ChangesArgs

	seen           map[string]bool // By id, the hunks that have had an answer.
	kept, reverted int
}

func (w *walk) open(f wire.ChangedFile) []wire.Hunk {
	return slices.DeleteFunc(slices.Clone(f.Hunks), func(h wire.Hunk) bool {
		return w.seen[h.ID] || h.State != wire.HunkPending && h.State != wire.HunkConflict
	})
}

func (w *walk) run() error {
	for quit := false; ; {
		// Asked anew each time, since a revert moves lines, and the user may be editing.
		changes, err := client.Do(w.ctx, w.daemon, command.Changes, w.of)
		if err != nil {
			return err
		}
		left := 0
		for _, f := range changes.Files {
			left += len(w.open(f))
		}
		if quit || left == 0 {
			return w.end(changes)
		}
		f := changes.Files[slices.IndexFunc(changes.Files, func(f wire.ChangedFile) bool { return len(w.open(f)) > 0 })]
		fmt.Println("\n"+w.style.Bold(text.Line(f.Path, 400)), w.style.Dim(f.Facts()))
		printHunk(os.Stdout, w.style, w.open(f)[0])
		err = w.decide(w.open(f), fmt.Sprintf("(%d/%d)", len(w.seen)+1, len(w.seen)+left))
		if quit = errors.Is(err, io.EOF); err != nil && !quit {
			return err
		}
	}
}

// read returns io.EOF at the end of the input.
func (w *walk) read(question string) (string, error) {
	fmt.Print(w.style.Yellow(question), " ")
	line, err := w.in.ReadString('\n')
	if line != "" {
		err = nil
	}
	if err != nil || !term.IsTerminal(os.Stdin) {
		fmt.Println()
	}
	return strings.TrimSpace(line), err
}

// decide asks about the first of a file's open hunks. It returns io.EOF to quit.
func (w *walk) decide(hunks []wire.Hunk, place string) error {
	for {
		answer, err := w.read(place + " Keep this hunk [y,n,c,s,a,d,q,?]?")
		if err != nil {
			return err
		}
		switch answer = strings.ToLower(answer); answer {
		case "y", "n":
			w.act(hunks[:1], answer == "y")
		case "a", "d":
			w.act(hunks, answer == "a")
		case "s":
			w.seen[hunks[0].ID] = true
		case "q":
			return io.EOF
		case "c":
			if err := w.comment(hunks[0]); err != nil {
				return err
			}
			continue
		default:
			fmt.Println(walkHelp)
			continue
		}
		return nil
	}
}

// act tells of a refusal and goes on, with the hunk left as it is.
func (w *walk) act(hunks []wire.Hunk, keep bool) {
	for _, h := range hunks {
		w.seen[h.ID] = true
		sel, count := wire.Selection{TurnID: w.of.TurnID, HunkID: h.ID}, &w.kept
		var err error
		if keep {
			_, err = client.Do(w.ctx, w.daemon, command.Keep, command.KeepArgs{Target: w.of.Target, Selection: sel})
		} else {
			count = &w.reverted
			_, err = client.Do(w.ctx, w.daemon, command.Revert, command.RevertArgs{Target: w.of.Target, Selection: sel})
		}
		if err != nil {
			cli.Tell(err.Error())
		} else {
			*count++
		}
	}
}

func (w *walk) comment(h wire.Hunk) error {
	words, err := w.read("Comment:")
	if words == "" {
		return err
	}
	_, err = client.Do(w.ctx, w.daemon, command.Comment, command.CommentArgs{Target: w.of.Target, Comment: wire.Comment{HunkID: h.ID, TurnID: w.of.TurnID, Text: words}})
	if err != nil {
		cli.Tell(err.Error())
	}
	return nil
}

func (w *walk) end(changes wire.Changes) error {
	clear(w.seen)
	pending := 0
	for _, f := range changes.Files {
		pending += len(w.open(f))
	}
	if w.kept+w.reverted+pending > 0 {
		cli.Say("\nKept %s and reverted %d; %d pending.", text.Count(w.kept, "hunk"), w.reverted, pending)
	} else if len(changes.Files) > 0 || !changes.Incomplete { // Otherwise the warnings say why nothing is known.
		cli.Say("Nothing is left to review.")
	}
	for _, warning := range changes.Notes() {
		cli.Tell(warning)
	}
	if len(changes.Comments) == 0 {
		return nil
	}
	if answer, _ := w.read("Send " + text.Count(len(changes.Comments), "comment") + " to the agent [y/N]?"); !strings.EqualFold(answer, "y") {
		cli.Say("`threadls comments --send` sends them later.")
		return nil
	}
	return converse.SendComments(w.ctx, w.of.Target)
}
