// Command salvage runs a coding agent, stops it for stalling, and keeps what it built.
package main

import (
	"os"

	"salvage/internal/app/cli"
	"salvage/internal/machine/proc"
)

func main() {
	proc.Init()
	os.Exit(cli.Main(cli.Process{Args: os.Args, Environ: os.Environ(), Stdout: os.Stdout, Stderr: os.Stderr}))
}
