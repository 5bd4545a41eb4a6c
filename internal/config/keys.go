package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"salvage/internal/spell"
)

// taskKey is a key that front matter may set. Its name is empty for a key that belongs to another tool.
type taskKey struct {
	spelled string
	// name is the option that it sets, or title or status.
	name string
	// seconds marks an alias whose value is a whole number of seconds, and at least least.
	seconds bool
	least   int
}

// taskKeys is keyed by squashed spelling.
var taskKeys = func() map[string]taskKey {
	all := []taskKey{
		{spelled: "title", name: "title"},
		{spelled: "status", name: "status"},
		{spelled: "timeout_secs", name: "timeout", seconds: true},
		{spelled: "no_progress_secs", name: "stall_timeout", seconds: true, least: 1},
	}
	for _, option := range declared {
		if option.PerTask() && !option.newer {
			all = append(all, taskKey{spelled: option.Name, name: option.Name})
		}
	}
	keys := map[string]taskKey{}
	for _, key := range all {
		keys[squash(key.spelled)] = key
	}
	return keys
}()

// foreignKeys are common in other tools' front matter, and never taken for a slip, however like one of ours.
var foreignKeys = strings.Fields(`name tags state states stats date author labels priority id type model
	description assignee remind maxturns`)

// meant holds guesses at our keys that are too far off for a count of edits. Ignoring one would drop a limit or a gate.
var meant = map[string]string{
	"gate": "verify", "gates": "verify", "verifycommand": "verify", "verifycommands": "verify", "verifycmd": "verify",
	"timeoutminutes": "timeout", "timeoutmins": "timeout", "timeoutseconds": "timeout_secs",
	"noprogress": "no_progress_secs", "noprogressseconds": "no_progress_secs", "noprogresstimeout": "stall_timeout",
	"stalltimeoutsecs": "no_progress_secs", "maxcost": "max_cost_usd", "repairs": "repair_attempts",
}

func classify(spelled string) (taskKey, error) {
	word := squash(spelled)
	if key, ok := taskKeys[word]; ok || slices.Contains(foreignKeys, word) {
		return key, nil
	}
	if slices.ContainsFunc(declared, func(o Option) bool { return squash(o.Name) == word && !o.newer }) {
		return taskKey{}, fmt.Errorf("%s: this option holds for the whole run, not for one task; "+
			"set it in the workflow or on the command line, or in "+DefaultFile, spelled)
	}
	if near := nearest(word); near != "" {
		return taskKey{}, fmt.Errorf("%s: there is no such key; did you mean %s? "+
			"If it belongs to another tool, rename it", spelled, near)
	}
	return taskKey{}, nil
}

// nearest finds the key that a word is a slip for: one edit away, or two for a long key.
func nearest(word string) string {
	if key, ok := meant[word]; ok {
		return key
	}
	const longKey = 9
	keys := slices.Sorted(maps.Keys(taskKeys))
	for allowed := 1; allowed <= 2; allowed++ {
		for _, key := range keys {
			if (allowed == 1 || len(key) >= longKey) && spell.Within(word, key, allowed) {
				return taskKeys[key].spelled
			}
		}
	}
	return ""
}

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

// squash makes stall_timeout, Stall-Timeout and stallTimeout one word.
func squash(word string) string { return separators.Replace(strings.ToLower(strings.TrimSpace(word))) }
