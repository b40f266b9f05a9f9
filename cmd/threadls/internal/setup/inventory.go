package setup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/threadls/threadls/cmd/threadls/internal/cli"
	"github.com/threadls/threadls/cmd/threadls/internal/term"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/session/wire"
)

// InventoryCommand returns `threadls inventory`.
func InventoryCommand() *cobra.Command {
	return listsInventory(command.Inventory, "inventory", "List the hooks, skills, presets, MCP servers, workflows and extensions")
}

// ReloadCommand returns `threadls reload`.
func ReloadCommand() *cobra.Command {
	return listsInventory(command.Reload, "reload", "Have running sessions take up the configuration and the extensions now")
}

func listsInventory(source command.Command[command.Folder, wire.Inventory], use, short string) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: use, Short: short, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			inv, err := cli.Do(cmd.Context(), source, command.Folder{})
			switch {
			case err != nil:
				return err
			case asJSON:
				err = cli.PrintJSON(inv)
			default:
				printInventory(inv)
			}
			if inv.Problem != "" {
				return errors.New(inv.Problem)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the command's result")
	return cmd
}

// A shelf is the parts of one kind.
type shelf struct {
	title string
	parts []wire.Part
}

func shelves(inv wire.Inventory) []shelf {
	var extensions []wire.Part
	for _, e := range inv.Extensions {
		extensions = append(extensions, e.Part)
	}
	return []shelf{{"Extensions", extensions}, {"Hooks", inv.Hooks}, {"Skills", inv.Skills}, {"Presets", inv.Presets}, {"MCP servers", inv.Servers}, {"Workflows", inv.Workflows}}
}

func printInventory(inv wire.Inventory) {
	style, width := term.StyleFor(os.Stdout), 0
	marks := map[wire.PartStatus]string{wire.PartLoaded: style.Green("✓"), wire.PartSkipped: style.Dim("-"), wire.PartFailed: style.Red("✗")}
	for _, s := range shelves(inv) {
		for _, p := range s.parts {
			width = max(width, term.Width(text.Line(p.Name, 64)))
		}
	}
	for _, s := range shelves(inv) {
		if len(s.parts) > 0 {
			fmt.Println(style.Bold(s.title))
		}
		for _, p := range s.parts {
			about, name := text.Line(withTildes(p.Description), 200), text.Line(p.Name, 64)
			if p.Extension != "" {
				about += style.Dim(" (from " + p.Extension + ")")
			}
			if reason := style.Dim(text.Line(withTildes(p.Reason), 1000)); p.Reason != "" && about != "" {
				about += "\n" + strings.Repeat(" ", width+6) + reason
			} else if p.Reason != "" {
				about = reason
			}
			fmt.Println(strings.TrimRight(fmt.Sprintf("  %s %s%s  %s", marks[p.Status], name, strings.Repeat(" ", width-term.Width(name)), about), " "))
		}
	}
	if len(inv.Delegates) > 0 {
		cli.Say("Agents may delegate to %s.", text.List(inv.Delegates))
	}
}

func withTildes(s string) string {
	if len(cli.Home()) < 2 {
		return s
	}
	const separator = string(filepath.Separator)
	return strings.ReplaceAll(s, cli.Home()+separator, "~"+separator)
}
