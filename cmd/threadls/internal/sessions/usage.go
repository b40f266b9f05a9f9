package sessions

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/threadls/threadls/cmd/threadls/internal/cli"
	"github.com/threadls/threadls/cmd/threadls/internal/term"
	"github.com/threadls/threadls/internal/client"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/session/wire"
)

// UsageCommand returns `threadls usage`.
func UsageCommand() *cobra.Command {
	var query wire.UsageQuery
	var asJSON bool
	groupings := text.List(wire.UsageGroupings(false)) + "; with --archive also machine, user"
	cmd := &cobra.Command{
		Use:   "usage",
		Short: "Show the tokens of all history, and what they would cost",
		Long: "Show the tokens of all history, the agents' own sessions included, and an estimate of their cost at API prices.\n" +
			"Forks, subagents and copies count once. Days are those of your time zone, or of TZ.",
		Example: "  threadls usage --since today\n  threadls usage --since 30d --by model\n  threadls usage --by project --json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !slices.Contains(wire.UsageGroupings(query.Archive), query.By) {
				return cli.Usagef("--by takes one of: %s", groupings)
			}
			for flag, typed := range map[string]string{"since": query.Since, "until": query.Until} {
				if _, err := parseTime(typed, 0); err != nil {
					return cli.Usagef("--%s: %w", flag, err)
				}
			}
			query.Table = !asJSON
			report, err := whileIndexing(cmd.Context(), command.Usage, query)
			if err != nil {
				return err
			}
			defer cli.Tell(report.Notice)
			switch {
			case asJSON:
				return cli.PrintJSON(report)
			case len(report.Rows) > 0:
				fmt.Print(usageTable(report, term.StyleFor(os.Stdout), term.Columns(os.Stdout)))
			case query.Since+query.Until+query.Agent != "" || query.Archive:
				cli.Say("No model call matches.")
			default:
				cli.Say("No session has called a model yet.")
			}
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVar((*string)(&query.By), "by", string(wire.ByDay), "what a row is: "+groupings)
	_ = cmd.RegisterFlagCompletionFunc("by", cobra.FixedCompletions(strings.Split(text.List(wire.UsageGroupings(true)), ", "), cobra.ShellCompDirectiveNoFileComp))
	flags.StringVar(&query.Since, "since", "", "only from this day or time on, as in 2026-03-01, today, 7d or 12h")
	flags.StringVar(&query.Until, "until", "", "only up to this day or time")
	flags.StringVar(&query.Agent, "agent", "", "only this agent's calls")
	archiveFlags(cmd, &query.InArchive)
	flags.BoolVar(&asJSON, "json", false, "print the usage command's result")
	return cmd
}

// whileIndexing runs a command that waits for the index, and shows how far that has come.
func whileIndexing[A, R any](ctx context.Context, cmd command.Command[A, R], args A) (R, error) {
	progress := term.NewBar(os.Stderr, "Indexing")
	defer progress.End()
	options := cli.ClientOptions()
	options.Notify = func(method string, params json.RawMessage) {
		if p := jsonx.Peek[wire.Progress](params); method == command.NotifyIndexing {
			progress.Show(p.Done, p.Total)
		}
	}
	c := client.New(options)
	defer c.Close()
	return client.Do(ctx, c, cmd, args)
}

// usageTable lays a report out in some columns. Where they are few, the chart shrinks, and the cache's figures go.
func usageTable(report wire.UsageReport, style term.Style, columns int) string {
	const gap, leastLabel, leastBar, mostBar = 2, 14, 8, 24
	table := report.Table
	widths := make([]int, len(table[0].Cells))
	for _, row := range table {
		for i, cell := range row.Cells {
			widths[i] = max(widths[i], term.Width(cell))
		}
	}
	room := func(shown []int) int {
		left := columns - gap
		for _, i := range shown {
			left -= gap + widths[i]
		}
		return left
	}
	shown := []int{1, 2, 3, 4, 5}
	if room(shown) < min(widths[0], 2*leastLabel)+leastBar {
		shown = []int{1, 4, 5}
	}
	widths[0] = min(widths[0], max(leastLabel, room(shown)-leastBar))
	chart := min(mostBar, room(shown)-widths[0])
	cut := term.CutEnd
	if report.By == wire.ByProject {
		cut = term.CutStart
	}

	var out strings.Builder
	for n, row := range table {
		label := cut(row.Cells[0], widths[0])
		line := label + strings.Repeat(" ", widths[0]-term.Width(label))
		for _, i := range shown {
			line += fmt.Sprintf("%*s", gap+widths[i], row.Cells[i])
		}
		switch {
		case n == 0:
			line = style.Dim(strings.ToUpper(line))
		case n == len(table)-1:
			line = style.Bold(line)
		case row.Bar > 0 && chart > 0:
			line += strings.Repeat(" ", gap) + style.Green(bar(row.Bar, chart))
		}
		fmt.Fprintln(&out, line)
	}
	fmt.Fprintln(&out)
	for _, note := range report.Notes {
		for _, line := range term.Wrap(note, columns) {
			fmt.Fprintln(&out, style.Dim(line))
		}
	}
	return out.String()
}

// bar draws a share of some columns, to an eighth of one.
func bar(share float64, columns int) string {
	eighths := max(1, int(share*float64(8*columns)))
	return strings.Repeat("█", eighths/8) + []string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}[eighths%8]
}
