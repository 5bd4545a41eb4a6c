package setup

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"salvage/internal/config"
	"salvage/internal/machine/host"
	"salvage/internal/machine/proc"
	"salvage/internal/work/fault"
)

var (
	//go:embed project.sh
	demoProject string
	//go:embed agent.sh
	demoAgent string
)

// Demo makes a small project with a failing test, and a scripted agent that hangs halfway and finishes when it is
// resumed. It does so in a new temporary folder, which is left for the user to look at. It gives the process and
// the options to run it with.
func Demo(ctx context.Context, p host.Process) (host.Process, config.Options, error) {
	dir, err := os.MkdirTemp("", "salvage-demo-")
	if err != nil {
		return p, config.Options{}, err
	}
	// The example needs nothing of the user's: no key, and none of their git settings.
	p.Environ = []string{"PATH=" + p.Getenv("PATH"), "HOME=" + dir, "GIT_CONFIG_NOSYSTEM=1"}
	p.Dir = filepath.Join(dir, "slugify")
	var output strings.Builder
	create := proc.Bash(demoProject, "-e")
	create.Stdout = &output
	if exit, err := (proc.Shell{Dir: dir, Env: p.Environ}).Run(ctx, create); err != nil || exit.Code != 0 {
		said := cmp.Or(strings.TrimSpace(output.String()), fmt.Sprint(err))
		return p, config.Options{}, fault.Refuse("the example could not be made, which takes git and bash: %s", said)
	}
	p.Console.Say("This example has a failing test, and a scripted agent that hangs halfway through the task. " +
		"The stall timeout is 5s. The judge is a script too.")
	options, err := config.Parse(config.Values{
		"name": "fix-slugify", "prompt": "Make slugify drop punctuation, and say so in the README", "command": demoAgent,
		"verify": "bash test.sh", "stall_timeout": "5s", "judge": "true",
		"state_dir": filepath.Join(dir, "state"),
		"sandbox":   fmt.Sprint(proc.Landlock() > 0), // the agent is Salvage's own script
	}, config.CLI)
	return p, options, err
}
