package main

import (
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/doctor"
	"github.com/qstream-hpc/qstream/cmd/qstream/internal/setup"
	"github.com/qstream-hpc/qstream/internal/config"
	"github.com/qstream-hpc/qstream/internal/pbs"
)

// setupMode holds the flags of setup that are not settings.
type setupMode struct{ apply, remove, guard bool }

func setupCommand() *cobra.Command {
	var mode setupMode
	cmd := &cobra.Command{
		Use:   "setup",
		Short: "Print the PBS commands that the configuration needs, or run them",
		Long: `Print the PBS commands that the configuration needs, or run them.

It declares the site's attributes and node classes, and with the flags below the priorities,
the gate and the guard. Only what the server lacks is done, so it can be run again.
Run it as root on the server's host.`,
		Example: `  qstream setup --priority
  qstream setup --gate --guard --apply
  qstream setup --remove --apply`,
		Args: cobra.NoArgs,
		RunE: withSettings(func(cmd *cobra.Command, cfg *config.Config, _ *slog.Logger, _ []string) error {
			return runSetup(cmd, cfg, mode)
		}),
	}
	flags := cmd.Flags()
	priorityFlags(flags)
	flags.BoolVar(&mode.guard, "guard", false,
		"refuse jobs with control characters, which could forge lines of the log")
	flags.BoolVar(&mode.remove, "remove", false, "undo the priorities, the gate and the guard")
	flags.BoolVar(&mode.apply, "apply", false, "run the commands")
	return cmd
}

func runSetup(cmd *cobra.Command, cfg *config.Config, mode setupMode) error {
	out := stoppableOutput(cmd)
	site := &setup.Site{}
	client, err := pbs.New(pbs.OptionsOf(cfg))
	switch {
	case errors.Is(err, pbs.ErrNotInstalled) && !mode.apply && !mode.remove:
		fmt.Fprintln(out, "# PBS is not installed here, so these are the commands for a new server.")
	case err != nil:
		return err
	default:
		if site, err = setup.Survey(cmd.Context(), client, cfg.PBS); err != nil {
			return err
		}
	}
	plan, err := planSetup(cfg, site, mode)
	if err != nil {
		return err
	}
	if mode.apply {
		return plan.Apply(cmd.Context(), client, out)
	}
	plan.Print(out)
	if len(plan.Steps) > 0 {
		fmt.Fprintln(cmd.ErrOrStderr(), "Nothing was changed. Add --apply to run these commands.")
	}
	return nil
}

func planSetup(cfg *config.Config, site *setup.Site, mode setupMode) (*setup.Plan, error) {
	if mode.remove {
		return setup.Remove(cfg, site), nil
	}
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return setup.Install(cfg, site, setup.Options{Guard: mode.guard, Program: program})
}

func doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "doctor",
		Short:   "Check the logs, services and PBS, and print the remedy for each fault",
		Example: "  qstream doctor --config /etc/qstream/qstream.yaml --priority",
		Args:    cobra.NoArgs,
		RunE:    withSettings(abandonable(runDoctor)),
	}
	priorityFlags(cmd.Flags())
	return cmd
}

func runDoctor(cmd *cobra.Command, cfg *config.Config, _ *slog.Logger, _ []string) error {
	return doctor.Run(cmd.Context(), cfg, cmd.OutOrStdout())
}
