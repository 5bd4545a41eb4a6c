package preset

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"salvage/internal/agent/proxy"
	"salvage/internal/machine/proc"
)

// flagValue gives the value of a flag that a pattern matches, in a launch line.
func flagValue(l Login, flag string) string {
	pattern := regexp.MustCompile(`(?:^|\s)(?:` + flag + `)[= ]["']?([^\s"']+)`)
	if match := pattern.FindStringSubmatch(l.line()); match != nil {
		return match[1]
	}
	return ""
}

func claudesObstacle(l Login) error {
	if err := cmp.Or(cloud(l, claudeClouds...), needsKey(l, proxy.Anthropic.Keys...)); err != nil {
		return err
	}
	if anySet(l.Shell, "CLAUDE_CODE_CLIENT_CERT") {
		return errors.New("CLAUDE_CODE_CLIENT_CERT is a certificate that the proxy cannot present; unset it")
	}
	// Its settings outrank its environment.
	words := slices.Concat(claudeClouds, proxy.Anthropic.Keys, []string{"ANTHROPIC_BASE_URL", "apiKeyHelper"})
	named := flagValue(l, "--settings")
	inLine := func(word string) bool { return strings.Contains(l.line(), word) }
	if strings.HasPrefix(named, "{") && slices.ContainsFunc(words, inLine) {
		return errors.New("--settings has a login or an address of its own; give it in the environment")
	}
	if !filepath.IsAbs(named) && l.Dir != "" {
		named = filepath.Join(l.Dir, named)
	}
	for _, place := range [][2]string{
		{directory(l.Shell, "CLAUDE_CONFIG_DIR", ".claude"), "settings.json"}, {filepath.Dir(named), filepath.Base(named)},
		{l.Dir, ".claude/settings.json"}, {l.Dir, ".claude/settings.local.json"},
	} {
		if mentions(place[0], place[1], words...) {
			return inSettings(place[0], place[1], proxy.Anthropic)
		}
	}
	return nil
}

func codexsObstacle(l Login) error {
	switch home := codexHome(l.Shell); {
	case strings.Contains(l.line(), "model_provider") || slices.Contains(strings.Fields(l.line()), "--oss"):
		return errors.New("its launch line chooses a provider of its own; take that out, " +
			"and give the provider in OPENAI_API_KEY and OPENAI_BASE_URL")
	case mentions(home, "config.toml", "model_provider", "openai_base_url"):
		return inSettings(home, "config.toml", proxy.OpenAI)
	case l.Command != "" && !strings.Contains(l.Command, "OPENAI_BASE_URL"):
		return errors.New(`codex reads no variable for its address; add -c openai_base_url="$OPENAI_BASE_URL" to command`)
	}
	return needsKey(l, proxy.OpenAI.Keys...)
}

func geminisObstacle(l Login) error {
	if err := cmp.Or(cloud(l, geminiClouds...), needsKey(l, "GEMINI_API_KEY")); err != nil {
		return err
	}
	// Beside a base URL, only its settings can select the key. Salvage writes them only if there are none.
	home := geminiHome(l.Shell)
	if mentions(home, "settings.json", "") && !mentions(home, "settings.json", "gemini-api-key") {
		return fmt.Errorf(`%s/settings.json does not select the API key; set its security.auth.selectedType to `+
			`"gemini-api-key"`, home)
	}
	return cmp.Or(addressInFile(l, l.Dir, ".gemini/.env"), addressInFile(l, l.Dir, ".env"), addressInFile(l, home, ".env"))
}

// opencodeAPIs has the APIs under its names for their providers.
var opencodeAPIs = map[string]*proxy.API{"anthropic": proxy.Anthropic, "openai": proxy.OpenAI, "google": proxy.Gemini}

func opencodesObstacle(l Login) error {
	name, _, _ := strings.Cut(flagValue(l, "--model|-m"), "/")
	named := !strings.Contains(name, "$") && name != ""
	stored := "{"
	if named {
		stored = strconv.Quote(name)
	}
	switch data := opencodeFolder(l.Shell, "XDG_DATA_HOME", ".local/share"); {
	case named && opencodeAPIs[name] == nil:
		return fmt.Errorf("its model is one of %.40q, and the proxy serves only anthropic, openai and google; "+
			"choose a model of theirs", name)
	case opencodeSets(l.Shell, "baseURL") || opencodeSets(l.Shell, "apiKey"):
		return errors.New("its settings have a baseURL or an apiKey of their own; take them out, " +
			"and give them in the API's variables, such as ANTHROPIC_BASE_URL and ANTHROPIC_API_KEY")
	case anySet(l.Shell, "OPENCODE_AUTH_CONTENT") || mentions(data, "auth.json", stored):
		return errors.New("it has a stored login, which outranks a key in the environment; " +
			"run `opencode auth logout`, and unset OPENCODE_AUTH_CONTENT")
	case anySet(l.Shell, proxy.Gemini.Keys...) && !json.Valid(opencodeContent(l.Shell)):
		return errors.New(opencodeSettings + " is not plain JSON, so Salvage cannot add the proxy's address; " +
			"take out its comments")
	case named:
		return needsKey(l, opencodeAPIs[name].Keys...)
	}
	return anyAgentsObstacle(l)
}

func opencodeContent(sh proc.Shell) []byte { return []byte(cmp.Or(sh.Getenv(opencodeSettings), "{}")) }

// aimOpencode gives it the address for Google, whose library reads no variable for that.
func aimOpencode(sh proc.Shell) (proc.Shell, []string) {
	if !anySet(sh, proxy.Gemini.Keys...) {
		return sh, nil
	}
	address := strings.TrimSuffix(sh.Getenv("GOOGLE_GEMINI_BASE_URL"), "/v1beta") + "/v1beta"
	settings := withMember(opencodeContent(sh), address, "provider", "google", "options", "baseURL")
	return sh.With(opencodeSettings, string(settings)), nil
}

// withMember sets a member deep in a JSON object. What is beside the path keeps its order, which rules depend on.
func withMember(object []byte, value string, path ...string) (changed []byte) {
	if len(path) == 0 {
		return strconv.AppendQuote(nil, value)
	}
	var members map[string]json.RawMessage
	if json.Unmarshal(object, &members) != nil || members == nil {
		members = map[string]json.RawMessage{}
	}
	members[path[0]] = withMember(members[path[0]], value, path[1:]...)
	changed, _ = json.Marshal(members) // It was JSON a moment ago.
	return changed
}
