package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"salvage/internal/machine/home"
	"salvage/internal/machine/proc"
)

var (
	pathInText = regexp.MustCompile(`(?:^|[\s'"=(\[‘:` + "`" + `]|unix://|file://)((?:~|\$HOME)?/[\w.@+-][\w./@+-]*)`)
	denial     = regexp.MustCompile(`(?i)permission denied|EACCES|not permitted|access ?denied|read-only|os error 13`)
	sudo       = regexp.MustCompile(`(?m)^sudo: `)
	oldBun     = regexp.MustCompile(`CouldntReadCurrentDirectory|Cannot read directory ".*": AccessDenied`)
)

// Explain implements proc.Sandbox. The kernel tells nobody what it refused, so this goes by the last path in the text
// that the shell cannot use as the user can.
func (b *Sandbox) Explain(shell proc.Shell, text string) string {
	const turnOff = "`sandbox: false`"
	switch {
	case b.landlock == 0:
		return ""
	case sudo.MatchString(text):
		return "sudo cannot work in the sandbox; do that before Salvage starts, or set " + turnOff
	case oldBun.MatchString(text):
		return "an older Bun must list each folder above the checkout, which the sandbox closes; " +
			"upgrade Bun (1.5 works), or set " + turnOff
	case b.landlock == 1 && strings.Contains(text, "cross-device"):
		return "before Linux 5.19 no file can move between folders in the sandbox; upgrade, or set " + turnOff
	}
	for _, line := range slices.Backward(strings.Split(text, "\n")) {
		for _, match := range slices.Backward(pathInText.FindAllStringSubmatch(line, -1)) {
			path := b.closedPath(shell, strings.TrimRight(match[1], "."), denial.MatchString(line))
			if name := b.Plan.NameOf(path); name != "" {
				path = "~/" + name
			}
			if path != "" {
				return fmt.Sprintf("the sandbox closes %s, which is a likely cause; `sandbox_allow: %[1]s` opens it", path)
			}
		}
	}
	return ""
}

// closedPath returns the path to allow, if the sandbox is in the way of one that a failure names.
func (b *Sandbox) closedPath(shell proc.Shell, named string, denied bool) string {
	own := shell.Getenv("HOME")
	for _, tilde := range []string{"~/", "$HOME/"} {
		named = strings.Replace(named, tilde, own+"/", 1)
	}
	path := home.Real(named)
	info, missing := os.Stat(path)
	// In its own HOME, confined code just finds nothing.
	if name, ok := strings.CutPrefix(named, own+"/"); ok && missing != nil {
		if _, err := os.Stat(b.Plan.Users(name)); err == nil {
			return b.Plan.Users(name)
		}
	}
	need := proc.Read
	switch {
	case missing == nil && info.Mode().Type() == os.ModeSocket && b.landlock >= 9:
		need = proc.Connect
	case denied:
		need = proc.Write
	case missing != nil:
		return ""
	}
	opens := func(r proc.Rule) bool { return r.Access&need != 0 && home.Within(path, r.Path) }
	// No line should open a whole home or checkout, or Salvage's own folders.
	holdsClosed := slices.ContainsFunc(b.closed, func(closed string) bool { return home.Within(closed, path) })
	if slices.ContainsFunc(shell.Walls.Rules, opens) || holdsClosed || home.Within(path, b.homes, b.caches, b.scratch) {
		return ""
	}
	// To make a file, one needs its folder.
	for dir := filepath.Dir(path); missing != nil && dir != "/" && dir != b.Plan.Home; dir = filepath.Dir(dir) {
		_, missing = os.Stat(dir)
		path = dir
	}
	return path
}
