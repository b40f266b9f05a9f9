// Package manpage writes manual pages from the commands' own help.
// Cobra's generator would bring a Markdown parser into the binary.
package manpage

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// Command returns `threadls man`, which is for packagers.
func Command() *cobra.Command {
	return &cobra.Command{
		Use:    "man FOLDER",
		Short:  "Write a manual page for each command",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := os.MkdirAll(args[0], 0o755); err != nil {
				return err
			}
			return write(args[0], cmd.Root())
		},
	}
}

func write(dir string, cmd *cobra.Command) error {
	for _, sub := range subcommands(cmd) {
		if err := write(dir, sub); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(dir, name(cmd)+".1"), []byte(page(cmd)), 0o644)
}

func subcommands(cmd *cobra.Command) []*cobra.Command {
	return slices.DeleteFunc(slices.Clone(cmd.Commands()), func(c *cobra.Command) bool { return !c.IsAvailableCommand() })
}

func name(cmd *cobra.Command) string { return strings.ReplaceAll(cmd.CommandPath(), " ", "-") }

func page(cmd *cobra.Command) string {
	var b strings.Builder
	// put escapes the texts, and leaves the format's requests alone.
	put := func(format string, texts ...string) {
		args := make([]any, len(texts))
		for i, text := range texts {
			args[i] = escape(text)
		}
		fmt.Fprintf(&b, format+"\n", args...)
	}
	put(`.TH %s 1 "" "%s %s"`+"\n.nh\n.ad l", strings.ToUpper(name(cmd)), cmd.Root().Name(), cmd.Root().Version)
	put(".SH NAME\n%s \\- %s\n.SH SYNOPSIS\n%s\n.SH DESCRIPTION", name(cmd), cmd.Short, cmd.UseLine())
	for paragraph := range strings.SplitSeq(strings.TrimSpace(cmp.Or(cmd.Long, cmd.Short+".")), "\n\n") {
		if lines := "\n" + paragraph; strings.Contains(lines, "\n ") || strings.Contains(lines, "\n\t") {
			put(".PP\n.nf\n%s\n.fi", paragraph)
		} else {
			put(".PP\n%s", paragraph)
		}
	}
	if subs := subcommands(cmd); len(subs) > 0 {
		put(".SH COMMANDS")
		for _, sub := range subs {
			put(".TP\n.BR %s (1)\n%s", name(sub), sub.Short)
		}
	}
	put(".SH OPTIONS")
	cmd.InitDefaultHelpFlag()
	option := func(f *pflag.Flag) {
		if f.Hidden {
			return
		}
		spelling := "--" + f.Name
		if f.Shorthand != "" {
			spelling = "-" + f.Shorthand + ", " + spelling
		}
		value, usage := pflag.UnquoteUsage(f)
		if !slices.Contains([]string{"", "false", "0", "0s", "[]"}, f.DefValue) {
			usage += " (default " + f.DefValue + ")"
		}
		put(".TP\n\\fB%s\\fR \\fI%s\\fR\n%s", spelling, value, usage)
	}
	cmd.LocalFlags().VisitAll(option)
	cmd.InheritedFlags().VisitAll(option)
	if cmd.HasExample() {
		put(".SH EXAMPLES\n.nf\n%s\n.fi", cmd.Example)
	}
	if cmd.HasParent() {
		put(".SH SEE ALSO\n.BR %s (1)", name(cmd.Parent()))
	}
	return b.String()
}

// escape keeps roff from reading text as a request, and from curling the dashes and quotes that a reader may copy.
func escape(text string) string {
	var b strings.Builder
	for i, r := range text {
		switch {
		case r == '.' && (i == 0 || text[i-1] == '\n'):
			b.WriteString(`\&.`)
		case r == '-':
			b.WriteString(`\-`)
		case r == '\\':
			b.WriteString(`\e`)
		case r == '\'':
			b.WriteString(`\(aq`)
		case r == '`':
			b.WriteString(`\(ga`)
		case r > unicode.MaxASCII:
			fmt.Fprintf(&b, `\[u%04X]`, r)
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}
