package sandbox

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"salvage/internal/machine/proc"
	"salvage/internal/text/redact"
)

// registryVariables name the files that tell package managers of private registries. setup-node writes one into the
// runner's temp folder.
var registryVariables = []string{
	"NPM_CONFIG_USERCONFIG", "npm_config_userconfig", "NPM_CONFIG_GLOBALCONFIG", "npm_config_globalconfig",
	"PIP_CONFIG_FILE", "UV_CONFIG_FILE",
}

// literal finds a setting whose value is written out, not taken from a variable.
var literal = regexp.MustCompile(`(?m)([\w-]+)[ \t]*=[ \t]*"?([^\s"$]+)"?\s*$`)

// Shared is what ShareRegistries found in the files.
type Shared struct {
	// Secrets are the registries' own. Censored lists the variables whose files lost a line that held a credential.
	Secrets, Censored []string
}

// ShareRegistries gives the separate user a copy of each registry file that lies in a closed folder, which so stays
// closed. Shells name the copies from then on.
func (b *Sandbox) ShareRegistries(environ, closed []string, credentials *redact.Secrets) (shared Shared, err error) {
	if b.User == nil {
		return shared, nil
	}
	for _, name := range registryVariables {
		path := filepath.Clean(proc.Shell{Env: environ}.Getenv(name))
		if !slices.ContainsFunc(closed, func(dir string) bool { return dir != "" && strings.HasPrefix(path, dir+"/") }) {
			continue
		}
		lines := slices.Collect(strings.Lines(smallFile(path)))
		kept := slices.DeleteFunc(slices.Clone(lines), credentials.Contains)
		if len(kept) < len(lines) {
			shared.Censored = append(shared.Censored, name)
		}
		text, own := strings.Join(kept, ""), filepath.Join(b.home, "."+name+filepath.Ext(path))
		for _, match := range literal.FindAllStringSubmatch(text, -1) {
			shared.Secrets = append(shared.Secrets, redact.FromEnv([]string{match[1] + "=" + match[2]})...)
		}
		if err := os.WriteFile(own, []byte(text), 0o600); err != nil {
			return shared, err
		}
		if err := os.Lchown(own, b.User.UID, b.User.GID); err != nil {
			return shared, err
		}
		b.copies = append(b.copies, [2]string{name, own})
	}
	return shared, nil
}

// smallFile reads a file of settings. Anything else, a link too, reads as empty.
func smallFile(path string) string {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || info.Size() > 1<<20 {
		return ""
	}
	text, _ := os.ReadFile(path) // to a package manager, a missing file is an empty one too
	return string(text)
}

// Missed lists the variables that setup may count on, and that Environ withholds for a credential's sake. GitHub's own
// names for the token are set in many a step, so those count only if setup or a registry file uses them.
func Missed(environ []string, credentials *redact.Secrets, setup, workspace string) (names []string) {
	shell := proc.Shell{Env: environ}
	uses := setup + "\n" + smallFile(workspace+"/.npmrc") + smallFile(workspace+"/.yarnrc.yml")
	for _, name := range registryVariables {
		uses += "\n" + smallFile(shell.Getenv(name))
	}
	for _, pair := range environ {
		name, value, _ := strings.Cut(pair, "=")
		used := strings.Contains(uses, "$"+name) || strings.Contains(uses, "${"+name)
		if credentials.Contains(value) && (used || !withheld(name)) {
			names = append(names, name)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}
