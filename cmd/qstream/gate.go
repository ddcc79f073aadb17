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
			gate.Dir(args[0]).Pass(args[1], args[2])
			fmt.Fprintln(cmd.OutOrStdout(), 1)
		},
	}
}
