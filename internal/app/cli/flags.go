package cli

import (
	"reflect"
	"slices"
	"strings"

	"salvage/internal/config"
	"salvage/internal/github/api"
	"salvage/internal/machine/host"
	"salvage/internal/text/render"
	"salvage/internal/work"
)

// laptopCommands are those that only the command line has. Each reads the options of the command that it is like, and
// has flags for all of them but some, or only for some.
var laptopCommands = map[string]struct {
	arguments     reflect.Type
	like          string
	without, only []string
}{
	"merge": {arguments: reflect.TypeFor[mergeArguments](), like: "report", without: []string{"base_check", "prove"}},
	"continue": {
		arguments: reflect.TypeFor[continueArguments](), like: "run",
		without: []string{"prompt", "name", "issue", "issue_label", "max_runs", "halt_after", "update_drafts", "digest"},
	},
	"status": {arguments: reflect.TypeFor[statusArguments](), like: "list", without: []string{"prompt", "name", "issue"}},
	"show":   {arguments: reflect.TypeFor[showArguments](), like: "list", only: whereToLook},
	"clean":  {arguments: reflect.TypeFor[cleanArguments](), like: "list", only: whereToLook},
}

var whereToLook = []string{"config", "tasks", "base", "repo", "app_id", "state_dir", "json"}

// takes reports whether a command has a flag for an option.
func takes(command string, o config.Option) bool {
	own, onLaptop := laptopCommands[command]
	if !onLaptop {
		return o.For(command)
	}
	listed := own.only == nil || slices.Contains(own.only, o.Name)
	return o.For(own.like) && listed && o.Name != "handoff" && !slices.Contains(own.without, o.Name)
}

// withFlags is the local host, whose advice repeats the flags that were typed. No record may choose a gate or an agent,
// so the next command knows only those that it is given.
type withFlags struct {
	host.Host
	typed config.Values
}

func (h withFlags) GitHub(o config.Options) (api.Config, work.RunLinks, error) {
	c, links, err := h.Host.GitHub(o)
	links.MergeFlags, links.ContinueFlags, links.ShowFlags = h.spell("merge"), h.spell("continue"), h.spell("show")
	return c, links, err
}

func (h withFlags) spell(command string) string {
	var flags []string
	for _, o := range config.Declared() {
		// A record says where its task's file is.
		switch value := h.typed[o.Name]; {
		case value == "" || !takes(command, o) || o.Name == "json" || o.Name == "tasks":
		case o.IsBool:
			flags = append(flags, "--"+o.Flag()+"="+value)
		case o.IsList && o.Name != "verify", o.Name == "verify" && oneGateALine(value):
			for item := range strings.SplitSeq(value, "\n") {
				flags = append(flags, render.Flag(o.Flag(), item))
			}
		default:
			flags = append(flags, render.Flag(o.Flag(), value))
		}
	}
	return strings.Join(flags, " ")
}

func oneGateALine(verify string) bool {
	gates, _ := config.SplitGates(verify) // the options have been checked
	return len(gates) == strings.Count(verify, "\n")+1
}
