package sessions

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/threadls/threadls/cmd/threadls/internal/cli"
	"github.com/threadls/threadls/cmd/threadls/internal/term"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/session/wire"
)

// SearchCommand returns `threadls search`.
func SearchCommand() *cobra.Command {
	var args wire.Search
	var since, until string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "search QUERY",
		Short: "Find anything that was said or done, by any agent",
		Long: "Find the events of this repository's sessions that have all the words of QUERY. Tool arguments and output count.\n" +
			"Case and accents do not matter. \"Quotes\" make a phrase, and a final * a prefix. foo_bar, a/b.go and c++ work as typed.",
		Example: "  threadls search connection refused\n  threadls search --all --since 7d '\"index out of range\"'\n  threadls search --file store.go deadlock",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, words []string) (err error) {
			if args.Limit < 0 {
				return cli.Usagef("--limit must not be negative")
			}
			if args.Since, err = parseTime(since, 0); err != nil {
				return cli.Usagef("--since: %w", err)
			}
			if args.Until, err = parseTime(until, 1); err != nil {
				return cli.Usagef("--until: %w", err)
			}
			args.Query = strings.Join(words, " ")
			found, err := cli.Do(cmd.Context(), command.Search, args)
			if err != nil {
				return err
			}
			defer cli.Tell(found.Notice)
			if found.Incomplete {
				defer cli.Tell("some history has yet to be indexed; `threadls sync` waits for that")
			}
			if asJSON {
				return cli.PrintJSON(found)
			}
			printHits(found, args)
			return nil
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&args.All, "all", false, "search the sessions of every folder")
	flags.StringVar(&args.Cwd, "project", "", "search the sessions of this folder's repository")
	flags.StringVar(&args.Agent, "agent", "", "search only this agent's sessions")
	flags.StringVar(&args.SessionID, "session", "", "search only the session with this id; otherwise each shows its last 3 hits")
	cli.CompleteSessionFlag(cmd, "session")
	flags.StringVar(&args.File, "file", "", "search only sessions that read or changed this file or folder")
	flags.StringVar(&since, "since", "", "only from this day or time on, as in 2026-03-01, 12h or 7d")
	flags.StringVar(&until, "until", "", "only up to this day or time")
	flags.IntVar(&args.Limit, "limit", 0, "show at most this many hits (default 20)")
	archiveFlags(cmd, &args.InArchive)
	flags.BoolVar(&asJSON, "json", false, "print the search command's result")
	return cmd
}

// parseTime reads a time, an age, or a local day, to which it adds some days.
func parseTime(typed string, addDays int) (time.Time, error) {
	return text.ParseTime(typed, time.Now(), addDays)
}

func printHits(found wire.Hits, args wire.Search) {
	const margin = 10 // An id or a seq, and a gap.
	style, room := term.StyleFor(os.Stdout), max(20, term.Columns(os.Stdout)-margin)
	var out strings.Builder
	for i, hit := range found.Hits {
		if i == 0 || !found.Hits[i-1].IsBeside(hit) {
			facts := []string{text.Line(hit.Agent, 20), text.Age(hit.At)}
			if hit.Archived != nil {
				facts = append(facts, hit.Archived.String())
			}
			if place := placeOf(hit.Cwd, hit.Archived); args.All && place != "" {
				facts = append(facts, folder(place, min(60, room/4)))
			}
			about := strings.Join(facts, " · ")
			title := term.CutEnd(cmp.Or(text.Line(hit.Title, 60), "(no prompt)"), max(12, room-term.Width(about)-2))
			fmt.Fprintf(&out, "\n%s  %s  %s\n", style.Yellow(text.ShortID(hit.SessionID)), style.Bold(title), style.Dim(about))
		}
		seq, label := strconv.FormatInt(hit.Seq, 10), hit.Label()+": "
		for _, line := range term.Wrap(label+text.Printable(hit.Excerpt), room) {
			excerpt := strings.TrimPrefix(line, label)
			fmt.Fprintf(&out, "%s%s\n", style.Dim(fmt.Sprintf("%8s  %s", seq, line[:len(line)-len(excerpt)])), style.Highlight(excerpt, args.Query))
			seq, label = "", ""
		}
	}
	fmt.Print(strings.TrimPrefix(out.String(), "\n"))
	switch {
	case len(found.Hits) == 0 && args.Agent != "":
		cli.Say("Nothing matches%s for an agent named %q.", map[bool]string{false: " here"}[args.All], args.Agent)
	case len(found.Hits) == 0 && (args.All || args.SessionID != ""):
		cli.Say("Nothing matches.")
	case len(found.Hits) == 0 && args.Cwd != "":
		cli.Say("Nothing matches in %s; --all searches the sessions of other folders too.", args.Cwd)
	case len(found.Hits) == 0:
		cli.Say("Nothing matches here; --all searches the sessions of other folders too.")
	case found.NextCursor != "":
		cli.Say("\nThere are more; raise --limit to see them.")
	case bool(style) && args.Archive:
		fmt.Println(style.Dim(fmt.Sprintf("\n`threadls archive pull %s` brings a session here.", text.ShortID(found.Hits[0].SessionID))))
	case bool(style):
		first := found.Hits[0]
		fmt.Println(style.Dim(fmt.Sprintf("\n`threadls attach %s --at %d` opens a session at a hit.", text.ShortID(first.SessionID), first.Seq)))
	}
}

// SyncCommand returns `threadls sync`.
func SyncCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "sync",
		Short: "Wait until all of the agents' history is searchable",
		Long:  "Wait until all of the agents' history is searchable. The daemon indexes it by itself, so this is never required.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			result, err := whileIndexing(cmd.Context(), command.Sync, command.Empty{})
			if err == nil {
				cli.Say("Up to date: %s.", text.Count(result.Sessions, "session"))
				cli.Tell(result.Notice)
			}
			return err
		},
	}
}

// ImportCommand returns `threadls import`.
func ImportCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "import PATH",
		Short: "Copy history files or JSON exports from elsewhere into the store",
		Long:  "Copy a history file, a JSON export, all of those in a folder, or the sessions in an agent's database, into the store. The history of the agents on this machine needs no import.",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			result, err := cli.Do(cmd.Context(), command.Import, command.ImportArgs{Path: args[0]})
			if err != nil {
				return err
			} else if asJSON {
				return cli.PrintJSON(result)
			}
			for _, s := range result.Sessions {
				cli.Say("Imported %s from %s", cli.Describe(s), cmp.Or(cli.Tilde(s.Cwd), "an unknown folder"))
			}
			for _, skipped := range result.Skipped {
				cli.Say("Skipped %s: %s", cli.Tilde(skipped.Path), strings.TrimPrefix(skipped.Reason, "cannot read "+skipped.Path+": "))
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the import command's result")
	return cmd
}
