// Package preset knows each agent CLI: how it is launched, and what its stream and its own log files say.
package preset

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"salvage/internal/agent/proxy"
	"salvage/internal/machine/proc"
)

// All is the table of agents. A new one is a file and an entry here.
var All = []*Preset{claude, codex, gemini, opencode, ACP, Command}

// Command is any program. Salvage knows nothing of its output, so all of it is progress.
var Command = &Preset{Name: "command"}

// ACP is any server of the Agent Client Protocol, which package acp talks to. It gives its usage when its turn ends, if
// at all, and that is too late for a budget. The server may be opencode, whose sub-agents show only in its log.
var ACP = &Preset{Name: "acp", AnnouncesTools: true, subAgents: opencodeLog}

// Preset is all that is particular to one agent.
type Preset struct {
	// Name is also the name of its program. NPM and Version say what to install.
	Name, NPM, Version string

	// Keys are the variables that carry its key. The first is the one to suggest.
	Keys []string
	// signedIn reports whether it can do without any of them: by a cloud provider, a stored login or its own settings.
	signedIn func(sh proc.Shell, args []string) bool

	// own names what holds its login and settings, from the home folder or from the root. The sandbox lends it those.
	own func(proc.Shell) []string

	// Args returns the arguments of its launch line.
	Args func(Launch) []string
	// Prepare, if set, returns the shell to run it in, and perhaps a script to run there first.
	Prepare func(proc.Shell) (proc.Shell, string)

	// obstacle, if set, says why a login cannot be proxied, in place of anyAgentsObstacle.
	obstacle func(Login) error
	// Aim, if set, takes a shell that has the proxy's variables and does what those do not. It returns the shell to run
	// in, and arguments for the launch line.
	Aim func(proc.Shell) (proc.Shell, []string)
	// OneProvider is true if an agent that calls the proxy has no other way to a model.
	OneProvider bool

	// NewParser is nil for an agent whose output is plain text.
	NewParser func() Parser
	// OnStderr, if set, reads a line of its stderr.
	OnStderr func(line string, to Events)
	// StatusOf, if set, gives the provider's HTTP status that an exit code stands for, or 0.
	StatusOf func(exitCode int) int
	// ForgetsIfInterrupted is true if a signal that it can catch makes it erase the turn from its conversation.
	ForgetsIfInterrupted bool
	// AnnouncesTools is true if its stream says when a tool starts. Otherwise its processes must tell.
	AnnouncesTools bool
	// subAgents, if set, names the log that tells of sub-agents which its stream leaves out.
	subAgents func(proc.Shell) (dir, name string)

	ReportsTokens bool
	Cost          CostReport
	// usage, if set, is where it logs its usage, since its stream has none until the end.
	usage *usageFormat
}

// HasLogin reports whether the agent has a key, or can do without one.
func (p *Preset) HasLogin(sh proc.Shell, args []string) bool {
	return anySet(sh, p.Keys...) || p.signedIn(sh, args)
}

// Own returns the files and folders of the user's that an agent needs. A command or a server needs those of each
// preset that its shell line starts.
func (p *Preset) Own(sh proc.Shell, command string) (paths []string) {
	for _, other := range All {
		startsIt := p.own == nil && regexp.MustCompile(`(^|[\s/;&|(])`+other.Name+`($|[\s@-])`).MatchString(command)
		if other.own != nil && (other == p || startsIt) {
			paths = append(paths, other.own(sh)...)
		}
	}
	return paths
}

// withCloud adds the files and folders of the clouds' own logins, if one is in use.
func withCloud(sh proc.Shell, inUse bool, own ...string) []string {
	if !inUse {
		return own
	}
	return append(own,
		".aws", ".config/gcloud", ".azure", sh.Getenv("GOOGLE_APPLICATION_CREDENTIALS"), sh.Getenv("AWS_CONFIG_FILE"),
		sh.Getenv("AWS_SHARED_CREDENTIALS_FILE"), sh.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE"))
}

// plainID matches the ids that are safe as an argument and in a pattern. A server's goes only back to that server.
var plainID, opaqueID = regexp.MustCompile(`^[0-9A-Za-z][\w-]*$`), regexp.MustCompile(`^[ -~]+$`)

// CanResume reports whether this is the id of a conversation that the agent may be given back.
func (p *Preset) CanResume(id string) bool {
	if p == ACP {
		return len(id) <= 512 && opaqueID.MatchString(id)
	}
	return p != Command && len(id) <= 128 && plainID.MatchString(id)
}

// CostReport is when an agent says what it has cost.
type CostReport int

// The times at which a cost is reported. CostAtEnd leaves a budget to the agent's own flag.
const (
	CostNever CostReport = iota
	CostAtEnd
	CostLive
)

// Launch is what varies in a launch line.
type Launch struct {
	// Extra are the user's arguments.
	Extra  []string
	AsRoot bool
	// Resume is a conversation's id, and BudgetUSD what is left to spend. Either may be empty.
	Resume, BudgetUSD string
}

// sets reports whether the user gave any of these flags, which Salvage then leaves to them.
func (l Launch) sets(flags ...string) bool {
	return slices.ContainsFunc(l.Extra, func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return slices.Contains(flags, name)
	})
}

// option returns a flag and its value, or nothing if the value is empty.
func option(flag, value string) []string {
	if value == "" {
		return nil
	}
	return []string{flag, value}
}

// Named returns the agent of this name, or nil.
func Named(name string) *Preset {
	if i := slices.IndexFunc(All, func(p *Preset) bool { return p.Name == name }); i >= 0 {
		return All[i]
	}
	return nil
}

// providerKeys are the keys of common model providers.
var providerKeys = []string{
	"ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY",
	"OPENROUTER_API_KEY", "OPENCODE_API_KEY", "AI_GATEWAY_API_KEY", "AWS_BEARER_TOKEN_BEDROCK", "AZURE_API_KEY",
	"AZURE_OPENAI_API_KEY", "CEREBRAS_API_KEY", "COHERE_API_KEY", "DASHSCOPE_API_KEY", "DEEPINFRA_API_KEY",
	"DEEPSEEK_API_KEY", "FIREWORKS_API_KEY", "GROQ_API_KEY", "MISTRAL_API_KEY", "MOONSHOT_API_KEY",
	"PERPLEXITY_API_KEY", "TOGETHER_API_KEY", "XAI_API_KEY", "ZHIPU_API_KEY",
}

// ModelKeys lists the variables that carry a model key or login, for any preset or common provider. General cloud
// credentials are not among them, since tests may need those.
func ModelKeys() []string {
	others := []string{
		"ANTHROPIC_CUSTOM_HEADERS", "COPILOT_GITHUB_TOKEN", "CURSOR_API_KEY", "LLM_API_KEY",
		opencodeSettings, "OPENCODE_AUTH_CONTENT",
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(providerKeys, claudeKeys, codexKeys, others))))
}

// OtherKeys lists the keys and logins that the proxy cannot stand in for.
func OtherKeys() []string {
	return slices.DeleteFunc(slices.Concat(providerKeys, claudeKeys, codexKeys), func(name string) bool {
		return slices.ContainsFunc(proxy.APIs, func(api *proxy.API) bool { return slices.Contains(api.Keys, name) })
	})
}

// directory returns the value of a variable or, if it is unset, a place under HOME. With neither it is empty.
func directory(sh proc.Shell, variable, underHome string) string {
	if dir := sh.Getenv(variable); dir != "" {
		return dir
	}
	if home := sh.Getenv("HOME"); home != "" {
		return filepath.Join(home, underHome)
	}
	return ""
}

func anySet(sh proc.Shell, variables ...string) bool {
	return slices.ContainsFunc(variables, func(name string) bool { return strings.TrimSpace(sh.Getenv(name)) != "" })
}
