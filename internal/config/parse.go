package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"salvage/internal/work"
)

// Options are the options of one run, checked and with their defaults.
type Options struct {
	// Mode is empty when the event decides.
	Mode, Prompt, Name string
	Tasks              []string
	Issue              int
	IssueLabel         string

	// Agents and JudgeAgents are NAME or NAME:MODEL, in order of preference. Agent is the first's NAME.
	Agents, JudgeAgents          []string
	Agent, AgentVersion, Command string
	AgentArgs                    []string
	IgnoreOutput                 *regexp.Regexp
	// ModelProxy is empty if it was not given. ProxyFor then goes by the agent.
	ModelProxy work.Switch

	Sandbox      bool
	SandboxAllow []string

	Packages []string
	Setup    string
	Gates    []string
	Reports  []string
	Limits   work.Limits
	Policy   work.Policy
	// Zero turns each of these off.
	Deadline, CheckpointInterval, BackupInterval, MaxWait time.Duration
	HaltAfter, Parallel                                   int
	MaxTotalCostUSD                                       float64
	UpdateDrafts, Tend                                    bool
	ReviewBots                                            []string
	Exclude, TestPaths, AllowedPaths, CopyFiles           []string

	GitHubToken, AppID, AppPrivateKey string
	Base, Handoff                     string
	PRLabels, PRReviewers             []string
	SignCommits                       work.Switch
	Signoff                           bool
	Since, AgentOutcome               string
	FailOnIncomplete, Digest          bool

	// Config names the configuration file. It is empty for DefaultFile.
	Config string
	// Origins lists the values that were given. Only Layer sets it.
	Origins []Origin
	// Named are those of Tasks that were words on the command line. Each may be a task's name.
	Named []string
	// FileTasksAside and FileLabelAside are the file's tasks and issue_label, if the run was given a task in their place.
	FileTasksAside []string
	FileLabelAside string

	Repo, StateDir string
	JSON, Verbose  bool
	// JobIndex is the job's place in its matrix, or empty.
	JobIndex string

	way     Way
	derived derived
}

// derived marks the values that nobody set, and that therefore follow a task's own values.
type derived struct{ tool, timeout, attempts bool }

const (
	toolAllowance  = 3
	silentCeiling  = 4 * time.Hour
	actionDeadline = 5*time.Hour + 30*time.Minute
)

// Parse checks the values and fills in the defaults. Its error has a line for each bad value.
func Parse(v Values, way Way) (Options, error) {
	o := Options{way: way, derived: derived{tool: true, timeout: true, attempts: true}}
	if way == Action {
		o.Deadline = actionDeadline
	}
	var errs []error
	for _, option := range declared {
		text := v[option.Name]
		if blank(text) {
			text = option.Default
		}
		if _, err := o.apply(option, way.Spell(option.Name), text); err != nil {
			errs = append(errs, err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(v)) {
		if _, ok := lookup(name); !ok {
			errs = append(errs, fmt.Errorf("%s: there is no such option", way.Spell(name)))
		}
	}
	// From the CLI the key comes from the environment, so only the action's pair can be checked here.
	// A job that hands its work over may name the App that will publish it.
	if way == Action && blank(v["app_id"]) != blank(v["app_private_key"]) && (blank(v["app_id"]) || !o.HandsOff()) {
		errs = append(errs, errors.New("app_id and app_private_key: only one of them is set; "+
			"set both, and check that their secrets exist"))
	}
	if o.Publishes() && o.Handoff == "" {
		errs = append(errs, fmt.Errorf("%s: it is empty, and there is nothing else to publish; "+
			"name the folder, as in the job that runs the agent", way.Spell("handoff")))
	}
	if len(errs) > 0 {
		return Options{}, errors.Join(errs...)
	}
	o.derive()
	return o, nil
}

// ProxyFor returns model_proxy for an agent, which a task or the judge may have chosen.
func (o Options) ProxyFor(agent string) work.Switch {
	if agent == "command" || agent == "acp" { // such an agent may not obey the proxy's variables
		return cmp.Or(o.ModelProxy, work.Off)
	}
	return cmp.Or(o.ModelProxy, work.Auto)
}

// Publishes reports whether the run delivers what another job has handed over.
func (o Options) Publishes() bool { return o.Mode == "publish" }

// HandsOff reports whether the run must leave all writing to another job.
func (o Options) HandsOff() bool { return o.Handoff != "" && !o.Publishes() }

// apply sets one option from its text and returns the value. A blank text leaves it as it is.
func (o *Options) apply(option Option, spelled, text string) (any, error) {
	if blank(text) {
		return nil, nil
	}
	value, err := option.set(o, strings.TrimSpace(newlines.Replace(text)))
	if err != nil {
		if option.secret {
			return nil, fmt.Errorf("%s: the value has more than one line; pass the credential alone", spelled)
		}
		return nil, fmt.Errorf("%s: %w", spelled, err)
	}
	switch option.Name {
	case "tool_timeout":
		o.derived.tool = false
	case "timeout":
		o.derived.timeout = false
	case "max_attempts":
		o.derived.attempts = false
	}
	return value, nil
}

// derive works out the defaults that depend on other options.
func (o *Options) derive() {
	if len(o.Agents) == 0 { // the list had only comments or commas
		o.Agents = []string{"command"}
	}
	o.Agent, _, _ = strings.Cut(o.Agents[0], ":")
	if o.derived.tool {
		o.Limits.Tool = toolAllowance * min(o.Limits.Stall, math.MaxInt64/toolAllowance)
	}
	if o.derived.timeout {
		o.Limits.Timeout = 0
		if !o.Limits.Streams {
			o.Limits.Timeout = silentCeiling
		}
	}
	if o.derived.attempts {
		o.Policy.MaxAttempts = 1
		if o.Policy.OnTimeout == work.Retry || o.Policy.OnTimeout == work.SalvageIfDone {
			o.Policy.MaxAttempts = 2
		}
	}
}

// Spell gives an option's name as this run's user types it, for messages.
func (o Options) Spell(name string) string {
	if place := o.PlaceOf(name); place != "" {
		return name + " at " + place
	}
	return o.way.Spell(name)
}

var newlines = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func blank(text string) bool { return strings.TrimSpace(text) == "" }
