package agent

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"salvage/internal/machine/proc"
	"salvage/internal/text/logs"
	"salvage/internal/text/spell"
)

// Install makes sure that the preset's program can be run. If the shell's PATH has none that starts, or not the
// version asked for, it installs one from npm under prefix, for later runs to use, and returns its directory.
func (a *Agent) Install(ctx context.Context, sh proc.Shell, prefix string, log *logs.Console) (string, error) {
	if !a.launchesItself() {
		return "", nil
	}
	// Neither npm nor a package's scripts need the keys, and the worktree's .npmrc has no say in what is installed.
	sh = sh.Without(ModelKeys()...)
	sh.Dir = "/"
	if sh.Has(a.preset.Name) && a.runs(ctx, sh, a.preset.Name, a.config.Version) == nil {
		return "", nil
	}
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	spec := a.preset.NPM + "@" + cmp.Or(a.config.Version, a.preset.Version)
	if !sh.Has("npm") {
		return "", fmt.Errorf("agent: %q must be installed, but npm is not on PATH; "+
			"install Node.js, or install %s in an earlier step", a.preset.Name, spec)
	}
	dir, err := makePrefix(prefix, sh.User)
	if err != nil {
		return "", fmt.Errorf("make a directory for %s: %w", spec, err)
	}

	sh.Dir = dir
	defer log.Group("Install " + spec)()
	relay := log.Relay()
	defer relay.Close()
	const longestInstall = 15 * time.Minute
	npm := []string{"npm", "install", "--prefix", sh.Dir, "--no-audit", "--no-fund", "--no-update-notifier", spec}
	binDir := filepath.Join(sh.Dir, "node_modules", ".bin")
	program := filepath.Join(binDir, a.preset.Name)
	if _, err = runHelper(ctx, sh, proc.Command{Args: npm}, longestInstall, relay); err == nil {
		err = a.runs(ctx, sh, program, "")
	}
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	if err != nil {
		return "", fmt.Errorf("agent: could not install %s (%w); "+
			"check agent_version, the version of Node.js and access to the npm registry", spec, err)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.program = program
	return binDir, nil
}

func makePrefix(prefix string, owner *proc.User) (string, error) {
	prefix, err := filepath.Abs(prefix)
	if err == nil {
		err = os.MkdirAll(prefix, 0o755)
	}
	if err == nil && owner != nil {
		err = os.Lchown(prefix, owner.UID, owner.GID)
	}
	return prefix, err
}

// runs checks that the program starts and, unless version is empty, that it is that version.
func (a *Agent) runs(ctx context.Context, sh proc.Shell, program, version string) error {
	said, err := runHelper(ctx, sh, proc.Command{Args: []string{program, "--version"}}, time.Minute, io.Discard)
	if err != nil {
		return fmt.Errorf("%s --version: %w", a.preset.Name, err)
	}
	if version != "" && !slices.Contains(strings.Fields(said), strings.TrimPrefix(version, "v")) {
		return fmt.Errorf("%s is not version %s", program, version)
	}
	return nil
}

// runHelper runs a command that should simply succeed, and returns the end of its output.
func runHelper(ctx context.Context, sh proc.Shell, c proc.Command, limit time.Duration, to io.Writer) (string, error) {
	ctx, cancel := proc.WithTimeout(ctx, limit)
	defer cancel()
	output := logs.NewCapture(nil, "", unclosed{to})
	c.Stdout = output
	exit, err := sh.Run(ctx, c)
	output.Close()
	switch {
	case err != nil:
		return "", err
	case ctx.Err() != nil:
		return "", fmt.Errorf("it had not ended after %s", spell.Roughly(limit))
	case exit.Code != 0:
		return "", fmt.Errorf("%s: %s", exit, likelyReason(output.Tail()))
	}
	return output.Tail(), nil
}

type unclosed struct{ io.Writer }

func (unclosed) Close() error { return nil }

// likelyReason picks the line of a failed program's output that is likeliest to say why: the last one that is not part
// of a stack trace or a pointer to a log.
func likelyReason(tail string) string {
	for _, line := range slices.Backward(strings.Split(tail, "\n")) {
		if len(line) > len("});") && !strings.HasPrefix(line, " ") && !strings.Contains(line, "A complete log") {
			return line
		}
	}
	return strings.TrimSpace(tail)
}
