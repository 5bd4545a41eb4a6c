package cli

import (
	"strings"

	"salvage/internal/config"
	"salvage/internal/github/api"
	"salvage/internal/machine/host"
	"salvage/internal/text/render"
	"salvage/internal/work"
)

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

func (h withFlags) spell(name string) string {
	var flags []string
	next, _ := findSubcommand(name)
	for _, o := range config.Declared() {
		// A record says where its task's file is.
		switch value := h.typed[o.Name]; {
		case value == "" || !next.options.has(o) || o.Name == "json" || o.Name == "tasks":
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
