package sandbox

import (
	"regexp"
	"slices"
	"strings"

	"salvage/internal/machine/home"
	"salvage/internal/text/redact"
)

var (
	withheldPrefixes = []string{
		"INPUT_", "ACTIONS_", "STATE_", "SALVAGE_", "GIT_CONFIG_COUNT", "GIT_CONFIG_KEY_", "GIT_CONFIG_VALUE_",
	}
	withheldNames = []string{
		"GITHUB_TOKEN", "GH_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "GITHUB_OUTPUT", "GITHUB_ENV",
		"GITHUB_PATH", "GITHUB_STATE", "GITHUB_STEP_SUMMARY", "GITHUB_ARTIFACTS", "GITHUB_ARTIFACTS_LIST",
		// These would point the agent's git at the user's own repository, as when Salvage is started from a hook.
		"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_CONFIG_PARAMETERS",
		"PWD", "OLDPWD",
	}
)

// Environ is the environment for untrusted code: Salvage's own, less what reaches GitHub or steers the runner.
// A variable that holds one of the credentials goes whatever its name.
func Environ(environ []string, credentials *redact.Secrets) []string {
	return slices.DeleteFunc(slices.Clone(environ), func(pair string) bool {
		name, value, _ := strings.Cut(pair, "=")
		return withheld(name) || credentials.Contains(value)
	})
}

func withheld(name string) bool {
	return slices.Contains(withheldNames, name) ||
		slices.ContainsFunc(withheldPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// Missed lists the variables that setup may count on, and that Environ withholds for a credential's sake. GitHub's own
// names for the token are set in many a step, so those count only if a script or a file of settings uses them.
func Missed(environ []string, credentials *redact.Secrets, uses string) (names []string) {
	for _, pair := range environ {
		name, value, _ := strings.Cut(pair, "=")
		used := strings.Contains(uses, "$"+name) || strings.Contains(uses, "${"+name)
		if credentials.Contains(value) && (used || !withheld(name)) {
			names = append(names, name)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// loginFile matches the variables that name a cloud's login, which an earlier step may have left in the workspace.
var loginFile = regexp.MustCompile(`_CREDENTIALS$|_FILE_OVERRIDE$|_(TOKEN|CREDENTIALS)_FILE$`)

// Rebase returns an environment in which each variable that named the user's checkout, by one of its paths, names
// another checkout. The PATH keeps the old entry too, for a virtual environment that only the user's has.
func Rebase(environ []string, roots []string, to string) (rebased []string) {
	var quoted []string
	for _, root := range roots {
		quoted = append(quoted, regexp.QuoteMeta(root))
	}
	mention := regexp.MustCompile(`(^|[\s:=,;"']|-[IL]|(?:file|sqlite):///?)(?:` + strings.Join(quoted, "|") +
		`)($|[/\s:,;"'])`)
	with := "${1}" + strings.ReplaceAll(to, "$", "$$") + "${2}"
	for _, pair := range environ {
		name, value, _ := strings.Cut(pair, "=")
		// Two mentions may share the separator between them.
		moved := mention.ReplaceAllString(mention.ReplaceAllString(value, with), with)
		switch {
		case moved == value || name == "HOME" || loginFile.MatchString(name) || home.Certificate.MatchString(name):
		case name == "PATH":
			var dirs []string
			for dir := range strings.SplitSeq(value, ":") {
				dirs = append(dirs, mention.ReplaceAllString(dir, with), dir)
			}
			value = strings.Join(slices.Compact(dirs), ":")
		default:
			value = moved
		}
		rebased = append(rebased, name+"="+value)
	}
	return rebased
}
