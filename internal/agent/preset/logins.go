package preset

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"salvage/internal/agent/proxy"
	"salvage/internal/machine/proc"
)

// Login is what decides how an agent reaches its model.
type Login struct {
	proc.Shell
	// Command is the user's own launch line, and Args their additions to Salvage's. One of them is empty.
	Command string
	Args    []string
}

func (l Login) line() string { return l.Command + strings.Join(l.Args, " ") }

// Providers gives where the proxy is to send the agent's calls. If the login cannot be proxied, the error says why,
// with the remedy. In doubt it cannot: a wrong guess would send a gateway's key, and the code, to the API's maker.
func (p *Preset) Providers(l Login) ([]proxy.Provider, error) {
	providers, err := proxy.Providers(l.Getenv)
	obstacle := anyAgentsObstacle
	if p.obstacle != nil {
		obstacle = p.obstacle
	}
	return providers, cmp.Or(obstacle(l), addressInLine(l), err)
}

// anyAgentsObstacle is for an agent of which Salvage cannot tell which of the logins around it will be used.
func anyAgentsObstacle(l Login) error {
	var proxied []string
	for _, api := range proxy.APIs {
		proxied = append(proxied, api.Keys...)
	}
	if err := cmp.Or(cloud(l, slices.Concat(claudeClouds, geminiClouds)...), needsKey(l, proxied...)); err != nil {
		return err
	}
	keys := proxy.Secrets(l.Getenv)
	for _, name := range ModelKeys() {
		other := !slices.Contains(proxied, name) && name != opencodeSettings && name != "ANTHROPIC_CUSTOM_HEADERS"
		if other && anySet(l.Shell, name) && !slices.Contains(keys, strings.TrimSpace(l.Getenv(name))) {
			return fmt.Errorf("%s is a login that the proxy cannot stand in for; unset it or, if its provider speaks "+
				"OpenAI's API, give it as OPENAI_API_KEY with OPENAI_BASE_URL", name)
		}
	}
	return addressInFile(l, l.Dir, ".env")
}

// cloud refuses a switch to a cloud's login, which signs its requests or renews its tokens by itself.
func cloud(l Login, switches ...string) error {
	for _, name := range switches {
		if !slices.Contains([]string{"", "0", "false"}, strings.ToLower(strings.TrimSpace(l.Getenv(name)))) {
			return fmt.Errorf("%s selects a cloud's login, and the proxy takes only an API key; unset it and give a key", name)
		}
	}
	return nil
}

// needsKey refuses a login that is no API key in one of these variables.
func needsKey(l Login, names ...string) error {
	for _, name := range names {
		if strings.HasPrefix(l.Getenv(name), "sk-ant-oat") {
			return fmt.Errorf("%s holds a subscription's token, and the proxy takes only an API key; give it one", name)
		}
	}
	if anySet(l.Shell, names...) {
		return nil
	}
	usual := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return !slices.ContainsFunc(proxy.APIs, func(api *proxy.API) bool { return api.Keys[0] == name })
	})
	if len(usual) == 0 {
		usual = names
	}
	return fmt.Errorf("it has no API key in its environment, and the proxy takes no subscription or stored login; set %s",
		strings.Join(usual, " or "))
}

var literalAddress = regexp.MustCompile(`(?i)(base.?url|api.?base)["']?[=: ]+["']?https?://`)

func addressInLine(l Login) error {
	if !literalAddress.MatchString(l.line()) {
		return nil
	}
	return errors.New("its launch line names a base URL, which leads past the proxy; " +
		"give that in the API's variable, such as OPENAI_BASE_URL, and have the line use the variable")
}

// addressInFile refuses a base URL that the agent would load from a file, where the proxy's variable would hide it.
func addressInFile(l Login, dir, file string) error {
	for _, api := range proxy.APIs {
		if anySet(l.Shell, api.Keys...) && !anySet(l.Shell, api.Addresses...) && mentions(dir, file, api.Addresses...) {
			return inSettings(dir, file, api)
		}
	}
	return nil
}

func inSettings(dir, file string, api *proxy.API) error {
	return fmt.Errorf("%s/%s has a login or an address of its own; take it out, and give it in %s and %s",
		dir, file, api.Keys[0], api.Addresses[0])
}
