package preset

import (
	_ "embed"
	"path/filepath"
	"strings"

	"salvage/internal/machine/proc"
)

// The agent's own user runs these scripts, so that no link in its HOME can lead Salvage astray.
const (
	geminiMakeHome = `set -e; dir=${GEMINI_CLI_HOME:-$HOME}/.gemini; mkdir -p "$dir"` + "\n"

	geminiSelectKey = `[ -e "$dir/settings.json" ] ||
		echo '{"security": {"auth": {"selectedType": "gemini-api-key"}}}' > "$dir/settings.json"` + "\n"

	geminiStartup = "salvage-startup.sh"
)

//go:embed gemini_startup.sh
var geminiStartupText string

func prepareGemini(sh proc.Shell) (proc.Shell, string) {
	home, script := geminiHome(sh), ""
	if home == "" {
		return sh, ""
	}
	// It infers the auth type from a key alone, but not beside a base URL. Only a settings file can then name it.
	if anySet(sh, "GEMINI_API_KEY") && anySet(sh, "GOOGLE_GEMINI_BASE_URL") && !anySet(sh, geminiClouds...) {
		script += geminiSelectKey
	}
	// Either variable makes it hide nearly all others from its shell, and no setting gives back DATABASE_URL and the
	// like. So it runs without them, and its shell puts them back and drops the model keys.
	if anySet(sh, "GITHUB_SHA") || sh.Getenv("SURFACE") == "Github" {
		for _, name := range []string{"GITHUB_SHA", "SURFACE", "BASH_ENV"} {
			sh = sh.With("SALVAGE_"+name, sh.Getenv(name)).Without(name)
		}
		sh = sh.With("SALVAGE_WITHHELD", strings.Join(ModelKeys(), " "))
		sh = sh.With("BASH_ENV", filepath.Join(home, geminiStartup))
		script += `cat > "$dir/startup.$$" <<'END'` + "\n" + geminiStartupText + "END\n"
		script += `mv "$dir/startup.$$" "$dir/` + geminiStartup + `"`
	}
	if script == "" {
		return sh, ""
	}
	return sh, geminiMakeHome + script
}
