package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/doctor"
	"github.com/qstream-hpc/qstream/cmd/qstream/internal/setup"
	"github.com/qstream-hpc/qstream/internal/pbs"
	"github.com/qstream-hpc/qstream/internal/stage"
)

func setupCommand() *cobra.Command {
	var apply, remove, guard bool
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
		RunE: withSettings(func(cmd *cobra.Command, env stage.Env, _ []string) error {
			site := &setup.Site{}
			client, err := pbs.New(env.Config)
			if err == nil {
				site, err = setup.Survey(cmd.Context(), client, env.Config)
			} else if errors.Is(err, pbs.ErrNotInstalled) && !apply && !remove {
				_, err = fmt.Fprintln(env.Stdout, "# PBS is not installed here, so these are the commands for a new server.")
			}
			if err != nil {
				return err
			}
			program, err := os.Executable()
			if err != nil {
				return err
			}
			var plan *setup.Plan
			if remove {
				plan = setup.Remove(env.Config, site)
			} else if plan, err = setup.Install(env.Config, site, setup.Options{Guard: guard, Program: program}); err != nil {
				return err
			}
			if apply {
				return plan.Apply(cmd.Context(), client, env.Stdout)
			}
			if plan.Print(env.Stdout); len(plan.Steps) > 0 {
				fmt.Fprintln(cmd.ErrOrStderr(), "Nothing was changed. Add --apply to run these commands.")
			}
			return nil
		}),
	}
	flags := cmd.Flags()
	priorityFlags(flags)
	flags.BoolVar(&guard, "guard", false, "refuse jobs with control characters, which could forge lines of the log")
	flags.BoolVar(&remove, "remove", false, "undo the priorities, the gate and the guard")
	flags.BoolVar(&apply, "apply", false, "run the commands")
	return cmd
}

func doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "doctor",
		Short:   "Check the logs, services and PBS, and print the remedy for each fault",
		Example: "  qstream doctor --config /etc/qstream/qstream.yaml --priority",
		Args:    cobra.NoArgs,
		RunE:    withSettings(func(cmd *cobra.Command, env stage.Env, _ []string) error { return doctor.Run(cmd.Context(), env) }),
	}
	priorityFlags(cmd.Flags())
	return cmd
}
