package sandbox

import (
	"slices"
	"strings"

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
	// ownersNames lead to the home, the keys or the session of Salvage's user, which another user cannot use.
	ownersNames = []string{
		"HOME", "USER", "LOGNAME", "MAIL", "SSH_AUTH_SOCK", "DOCKER_HOST", "GIT_CONFIG_GLOBAL",
		"XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_RUNTIME_DIR",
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
