// Package config declares Salvage's options once, and reads them from action inputs, flags, the configuration file and
// task files.
package config

import (
	"slices"
	"strings"
)

// Option is the declaration of one option. Inputs, flags, the configuration file with its schema, front matter and the
// reference page all come from it.
type Option struct {
	Name string
	// Help is plain sentences. It ends by naming the default where that is derived.
	Help string
	// Default is the text that an absent option stands for. It is empty where there is none, or it is derived.
	Default     string
	Placeholder string
	// IsBool marks an option whose bare flag means true. TakesAuto marks such an option that takes auto too.
	IsBool, TakesAuto bool
	// IsList marks an option whose flag may be repeated. The values are joined by newlines.
	IsList bool

	group string
	where scope
	// expression is a default that only the runner can work out.
	expression string
	secret     bool
	// perRun marks an option that decides which configuration file is read, or that no two runs share.
	perRun bool
	// notInHash marks an option that a task file may change without making the task count as changed. Records hold
	// tasks' hashes, so an option that a release has must keep its mark.
	notInHash bool
	set       setter
}

// scope is the set of places in which an option can be given.
type scope uint8

const (
	inAction scope = 1 << iota
	inRun
	inRescue
	inReport
	inList
	inCheck
	inTask

	// check takes whatever run does, so that a command line can be tried before it is paid for.
	forAgent   = inAction | inRun | inCheck
	forPublish = forAgent | inRescue
	forGates   = forPublish | inReport
	forAll     = forGates | inList
)

// publish takes whatever run does, so that both jobs can have one command line.
var commands = map[string]scope{
	"run": inRun, "rescue": inRescue, "report": inReport, "list": inList, "check": inCheck, "publish": inRun,
}

// Declared lists every option, in the order of the reference page.
func Declared() []Option { return slices.Clone(declared) }

// Flag is the option's name on the command line, without the leading dashes.
func (o Option) Flag() string { return strings.ReplaceAll(o.Name, "_", "-") }

// For reports whether a CLI command (run, rescue, report, list, check or publish) takes the option as a flag.
func (o Option) For(command string) bool { return o.where&commands[command] != 0 }

// IsInput reports whether the action takes the option.
func (o Option) IsInput() bool { return o.where&inAction != 0 }

// InFile reports whether the configuration file may set the option.
func (o Option) InFile() bool { return o.IsInput() && !o.secret && !o.perRun }

// PerTask reports whether a task file's front matter may set the option.
func (o Option) PerTask() bool { return o.where&inTask != 0 }

// Way is how options were given. Messages spell an option as its user did.
type Way int

// The ways to give options.
const (
	Action Way = iota
	CLI
)

// Spell gives an option's name as it is typed: stall_timeout, or --stall-timeout.
func (w Way) Spell(name string) string {
	if w == CLI {
		return "--" + Option{Name: name}.Flag()
	}
	return name
}

// Values maps an option's name to its text as typed.
type Values map[string]string

// NameTask reports whether the values give a run a task.
func (v Values) NameTask() bool {
	return !blank(v["prompt"] + v["tasks"] + v["issue"] + v["issue_label"])
}

// FromInputs collects the inputs that the runner passes to the action.
func FromInputs(getenv func(string) string) Values {
	values := Values{}
	for _, option := range declared {
		if text := getenv("INPUT_" + strings.ToUpper(option.Name)); text != "" && option.IsInput() {
			values[option.Name] = text
		}
	}
	return values
}

func lookup(name string) (Option, bool) {
	i := slices.IndexFunc(declared, func(o Option) bool { return o.Name == name })
	if i < 0 {
		return Option{}, false
	}
	return declared[i], true
}

// Group is the heading under which the option is listed.
func (o Option) Group() string { return o.group }
