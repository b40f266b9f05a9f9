package setup

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/threadls/threadls/cmd/threadls/internal/cli"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/session/wire"
)

// ExtensionCommand returns `threadls extension`.
func ExtensionCommand() *cobra.Command {
	var yes bool
	enable := &cobra.Command{
		Use: "enable NAME", Short: "Show what an extension brings, and ask whether to enable it", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, names []string) error {
			inv, err := cli.Do(cmd.Context(), command.Inventory, command.Folder{})
			if err != nil {
				return err
			}
			args := command.EnableExtensionArgs{ExtensionArgs: command.ExtensionArgs{Name: names[0]}}
			// Without one that can be enabled, the daemon says why.
			if i := slices.IndexFunc(inv.Extensions, func(e wire.Extension) bool { return e.Name == names[0] && e.Digest != "" }); i >= 0 {
				cli.Say("%s brings:", cli.Tilde(inv.Extensions[i].File))
				for _, line := range inv.Extensions[i].Brings {
					cli.Say("  %s", line)
				}
				if args.Digest = inv.Extensions[i].Digest; !yes {
					err = cli.Confirm("Its programs run as you, with no sandbox. Enable it?")
				}
			}
			if err == nil {
				inv, err = cli.Do(cmd.Context(), command.EnableExtension, args)
			}
			if err == nil {
				cli.Say("The extension %s is enabled.", names[0])
				cli.Tell(inv.Problem)
			}
			return err
		},
	}
	enable.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	disable := &cobra.Command{
		Use: "disable NAME", Short: "Disable an extension", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, names []string) error {
			inv, err := cli.Do(cmd.Context(), command.DisableExtension, command.ExtensionArgs{Name: names[0]})
			if err == nil {
				cli.Say("The extension %s is disabled.", names[0])
				cli.Tell(inv.Problem)
			}
			return err
		},
	}
	cmd := &cobra.Command{
		Use: "extension", Short: "Enable or disable an extension", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return cli.Usagef("say enable or disable; `threadls inventory` lists the extensions")
		},
	}
	cli.ExplainArgs(enable)
	cli.ExplainArgs(disable)
	cmd.AddCommand(enable, disable)
	return cmd
}
