package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"salvage/internal/text/spell"
)

// taskKey is a key that front matter may set. Its name is empty for a key that belongs to another tool.
type taskKey struct {
	spelled string
	// name is the option that it sets, or else the key itself.
	name string
	// seconds marks an alias whose value is a whole number of seconds, and at least least.
	seconds bool
	least   int
}

var taskKeys = func() []taskKey {
	var keys []taskKey
	for _, name := range []string{"title", "status", "needs", "depends_on", "dependencies", "priority", "every"} {
		keys = append(keys, taskKey{spelled: name, name: name})
	}
	for _, option := range declared {
		if option.PerTask() {
			keys = append(keys, taskKey{spelled: option.Name, name: option.Name})
		}
	}
	return append(keys,
		taskKey{spelled: "timeout_secs", name: "timeout", seconds: true},
		taskKey{spelled: "no_progress_secs", name: "stall_timeout", seconds: true, least: 1})
}()

// findTaskKey returns the key that a word spells, or the zero key.
func findTaskKey(word string) taskKey {
	for _, key := range taskKeys {
		if sameWord(word, key.spelled) {
			return key
		}
	}
	return taskKey{}
}

func sameWord(a, b string) bool { return spell.Squash(a) == spell.Squash(b) }

// foreignKeys are common in other tools' front matter, and never taken for a slip, however like one of ours.
var foreignKeys = strings.Fields(`name tags state states stats date author labels id type model description assignee
	remind maxturns config handoff feeds seeds probe prose`)

// meant holds guesses at our keys that are too far off for a count of edits. Ignoring one would drop a limit or a gate.
var meant = map[string]string{
	"gate": "verify", "gates": "verify", "verifycommand": "verify", "verifycommands": "verify", "verifycmd": "verify",
	"timeoutminutes": "timeout", "timeoutmins": "timeout", "timeoutseconds": "timeout_secs",
	"noprogress": "no_progress_secs", "noprogressseconds": "no_progress_secs", "noprogresstimeout": "stall_timeout",
	"stalltimeoutsecs": "no_progress_secs", "maxcost": "max_cost_usd", "repairs": "repair_attempts",
}

// classify returns the key that a word of front matter spells. It returns the zero key for another tool's word, and an
// error for one that was probably meant for Salvage.
func classify(word string) (taskKey, error) {
	if key := findTaskKey(word); key.name != "" || slices.Contains(foreignKeys, spell.Squash(word)) {
		return key, nil
	}
	if slices.ContainsFunc(declared, func(o Option) bool { return sameWord(word, o.Name) }) {
		return taskKey{}, fmt.Errorf("%s: this option holds for the whole run, not for one task; "+
			"set it in the workflow or on the command line, or in "+DefaultFile, word)
	}
	var spellings []string
	for _, key := range taskKeys {
		spellings = append(spellings, key.spelled)
	}
	if near := cmp.Or(meant[spell.Squash(word)], spell.Nearest(word, spellings)); near != "" {
		return taskKey{}, fmt.Errorf("%s: there is no such key; did you mean %s? "+
			"If it belongs to another tool, rename it", word, near)
	}
	return taskKey{}, nil
}
