package agent

import (
	"path/filepath"
	"slices"
	"strings"

	"salvage/internal/proc"
	"salvage/internal/work"
)

// presets is the table of agents. A new one is a file and an entry here.
var presets = []*preset{claude, codex, gemini, opencode, command}

// preset is all that is particular to one agent.
type preset struct {
	// name is also the name of its program.
	name string
	// npm and version say what to install.
	npm, version string

	// keys are the variables that carry its key. The first is the one to suggest.
	keys []string
	// signedIn reports whether it can do without any of them: by a cloud provider, a stored login or its own settings.
	signedIn func(sh proc.Shell, args []string) bool

	// args returns the arguments of its launch line.
	args func(launch) []string
	// prepare, if set, returns the shell to run it in, and perhaps a script to run there first.
	prepare func(proc.Shell) (proc.Shell, string)

	// newParser is nil for an agent whose output is plain text.
	newParser func(earlier counted) parser
	// onStderr, if set, reads a line of its stderr.
	onStderr func(line string, a *activity)
	// exitCodes gives the meaning of exits that come with no final event.
	exitCodes map[int]work.Ending
	// announcesTools is true if its stream says when a tool starts. Otherwise its processes must tell.
	announcesTools bool

	reportsTokens bool
	cost          costReport
	// ledger, if set, is where it logs its usage, since its stream has none until the end.
	ledger *ledgerFormat
}

// costReport is when an agent says what it has cost.
type costReport int

const (
	costNever costReport = iota
	// costAtEnd leaves a cost budget to the agent's own flag.
	costAtEnd
	costLive
)

// launch is what varies in a launch line.
type launch struct {
	// extra are the user's arguments.
	extra  []string
	asRoot bool
	// resume is a conversation's id, and budgetUSD what is left to spend. Either may be empty.
	resume, budgetUSD string
}

// sets reports whether the user gave any of these flags, which Salvage then leaves to them.
func (l launch) sets(flags ...string) bool {
	return slices.ContainsFunc(l.extra, func(arg string) bool {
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

// parser reads the stream of one run.
type parser interface {
	// parse reports the meaning of one line of JSON to the activity, and whether it knew the event.
	parse(line []byte, a *activity) (known bool)
}

// Names lists the values of the option `agent`.
func Names() []string {
	names := make([]string, len(presets))
	for i, p := range presets {
		names[i] = p.name
	}
	return names
}

func presetNamed(name string) *preset {
	if i := slices.Index(Names(), name); i >= 0 {
		return presets[i]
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
	keys := slices.Concat(providerKeys, []string{
		"ANTHROPIC_CUSTOM_HEADERS", "COPILOT_GITHUB_TOKEN", "CURSOR_API_KEY", "LLM_API_KEY", opencodeSettings, "OPENCODE_AUTH_CONTENT",
	})
	for _, p := range presets {
		keys = append(keys, p.keys...)
	}
	slices.Sort(keys)
	return slices.Compact(keys)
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
