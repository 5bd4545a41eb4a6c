// Package agent runs a coding agent, turns its output into signs of progress, and stops it when the guard says so.
package agent

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"

	"salvage/internal/agent/preset"
	"salvage/internal/work"
)

// Config is the user's choice of agent.
type Config struct {
	// Name is one of Names. Empty means "command".
	Name string
	// Command is a shell line. With a preset it replaces only the launch line: the stream is still read as the preset's.
	Command string
	// Args are added to a preset's launch line.
	Args []string
	// Model is given to a preset as --model, and to a command as $SALVAGE_MODEL.
	Model string
	// Others returns all of the run's agents, whose keys this one is not to see. It may be nil.
	Others func() *Roster
	// Version is the npm version or tag to install in place of the pinned one.
	Version string
	// Ignore matches lines that are no sign of progress.
	Ignore *regexp.Regexp
	// Proxy is model_proxy. Empty means off.
	Proxy work.Switch
}

// Agent is a configured agent. It is safe for concurrent use.
type Agent struct {
	config Config
	preset *preset.Preset
	// proxied is true from its first start behind the proxy. Nothing that it does or writes then gets it the real key.
	proxied       atomic.Bool
	toldUnproxied sync.Once
	// unserved is nil until its provider has turned it away.
	unserved atomic.Pointer[unserved]

	mu sync.Mutex
	// program is the preset's name until Install gives it a path.
	program string
	charges map[string]charge
}

var versionOrTag = regexp.MustCompile(`^[0-9A-Za-z][0-9A-Za-z.+-]*$`)

// Names lists the values of the option `agent`.
func Names() (names []string) {
	for _, p := range preset.All {
		names = append(names, p.Name)
	}
	return names
}

// ModelKeys lists the variables that carry a model key or login.
func ModelKeys() []string { return preset.ModelKeys() }

// New checks a configuration. Its errors are for the user.
func New(c Config) (*Agent, error) {
	c.Name, c.Command = cmp.Or(c.Name, preset.Command.Name), strings.TrimSpace(c.Command)
	p := preset.Named(c.Name)
	switch {
	case p == nil:
		return nil, fmt.Errorf("agent: %q is not an agent; use one of %s", c.Name, strings.Join(Names(), ", "))
	case p == preset.Command && c.Command == "":
		return nil, errors.New(`command: it is empty, and agent is "command"; ` +
			"give the shell line that runs your agent, or set agent to a preset such as claude")
	case p == preset.ACP && c.Command == "":
		return nil, errors.New(`command: it is empty, and agent is "acp"; ` +
			"give the shell line that starts an Agent Client Protocol server, such as `opencode acp` or `gemini --acp`")
	case c.Command != "" && len(c.Args) > 0:
		return nil, fmt.Errorf("agent_args: %q would be unused, because command replaces the launch line; "+
			"add the flags to command", strings.Join(c.Args, " "))
	case c.Version != "" && !versionOrTag.MatchString(c.Version):
		return nil, fmt.Errorf("agent_version: %q is not a version; "+
			"give an exact one such as 1.2.3, or a tag such as latest", c.Version)
	}
	if c.Model != "" && c.Command == "" {
		_, c.Args = cutModel(c.Args)
		c.Args = append(c.Args, "--model", c.Model)
	}
	return &Agent{config: c, preset: p, program: p.Name, charges: map[string]charge{}}, nil
}

// String spells the agent as the option does.
func (a *Agent) String() string { return strings.TrimSuffix(a.preset.Name+":"+a.config.Model, ":") }

// model returns the one that the user has chosen, or "".
func (a *Agent) model() string {
	inArgs, _ := cutModel(a.config.Args)
	return cmp.Or(a.config.Model, inArgs)
}

// cutModel takes the flag that names a model out of a preset's arguments.
func cutModel(args []string) (model string, rest []string) {
	for i := 0; i < len(args); i++ {
		switch flag, value, joined := strings.Cut(args[i], "="); {
		case flag != "--model" && flag != "-m":
			rest = append(rest, args[i])
		case joined:
			model = value
		case i+1 < len(args):
			i++
			model = args[i]
		}
	}
	return model, rest
}

// IsPreset reports whether the agent's output is read as a known CLI's stream, whoever writes the launch line.
func (a *Agent) IsPreset() bool { return a.preset != preset.Command }

// launchesItself reports whether Salvage writes the launch line, and so can install the agent and add flags.
func (a *Agent) launchesItself() bool { return a.config.Command == "" }
