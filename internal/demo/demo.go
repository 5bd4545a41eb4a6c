// Package demo runs the real job on a built-in example: a small project with a failing test, and a scripted agent that
// mends it and then hangs.
package demo

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"salvage/internal/app"
	"salvage/internal/config"
	"salvage/internal/proc"
)

var (
	//go:embed project.sh
	project string
	//go:embed agent.sh
	agent string
)

// Run makes the example in a new temporary folder, which it leaves for the user to look at.
func Run(ctx context.Context, host app.Host) (int, error) {
	dir, err := os.MkdirTemp("", "salvage-demo-")
	if err != nil {
		return 0, err
	}
	// The example needs nothing of the user's: no key, and none of their git settings.
	host.Environ = []string{"PATH=" + host.Getenv("PATH"), "HOME=" + dir, "GIT_CONFIG_NOSYSTEM=1"}
	host.Dir = filepath.Join(dir, "slugify")
	var output strings.Builder
	create := proc.Bash(project, "-e")
	create.Stdout = &output
	if exit, err := (proc.Shell{Dir: dir, Env: host.Environ}).Run(ctx, create); err != nil || exit.Code != 0 {
		return 0, app.Refuse("the example could not be made, which takes git and bash: %s", cmp.Or(strings.TrimSpace(output.String()), fmt.Sprint(err)))
	}
	options, err := config.Parse(config.Values{
		"name": "fix-slugify", "prompt": "Make slugify drop punctuation", "command": agent,
		"verify": "bash test.sh", "stall_timeout": "8s", "state_dir": filepath.Join(dir, "state"),
	}, config.CLI)
	if err != nil {
		return 0, err
	}
	host.Console.Say("This example has a failing test, and a scripted agent that mends it and then hangs. The stall timeout is 8s.")
	outcome, err := app.Run(ctx, app.Setting{Host: host, Options: options})
	if err != nil {
		return 0, err
	}
	if branch := outcome.Worst().Delivery.Branch; branch != "" {
		host.Console.Say("On GitHub this would be a draft pull request. To see the work: git -C %s show %s", host.Dir, branch)
	}
	return outcome.Code, nil
}
