package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/qstream-hpc/qstream/internal/pbs/gate"
)

// passGateCommand is for the scheduler, not for people. It reads no configuration, so that none can break it.
func passGateCommand() *cobra.Command {
	return &cobra.Command{
		Use:    gate.Command + " GATE_DIR SCHEDULER ACCOUNTING_DIR",
		Short:  "Wait, for a second at most, until the priorities are current",
		Hidden: true,
		Args:   cobra.ExactArgs(3),
		Run: func(cmd *cobra.Command, args []string) {
			dir, scheduler, logs := args[0], args[1], args[2]
			gate.Dir(dir).Pass(scheduler, logs)
			fmt.Fprintln(cmd.OutOrStdout(), 1) // the scheduler waits for a value of the gate's resource
		},
	}
}
