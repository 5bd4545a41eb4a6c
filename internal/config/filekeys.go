package config

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"salvage/internal/text/spell"
)

// meantInFile holds guesses at options that are too far off for a count of edits.
var meantInFile = map[string]string{
	"test": "verify", "tests": "verify", "checks": "verify", "install": "setup", "model": "agent_args",
	"labels": "pr_labels", "reviewers": "pr_reviewers", "label": "issue_label", "branch": "base",
}

var credentialLike = regexp.MustCompile(`(token|key|secret|secrets|password|^env)$`)

// fileOption finds the option that a key of the configuration file sets. No error quotes the value, which may be a
// secret.
func fileOption(key string) (Option, error) {
	word, shown := spell.Squash(key), cmp.Or(shorten(key, 80), "the key")
	i := slices.IndexFunc(declared, func(o Option) bool { return sameWord(key, o.Name) })
	near := nearestOption(word)
	switch {
	case i >= 0 && declared[i].InFile():
		return declared[i], nil
	case i >= 0 && declared[i].secret, i < 0 && near == "" && credentialLike.MatchString(word):
		return Option{}, fmt.Errorf("%s: this file takes no credentials or variables, since whoever can read the "+
			"repository can read it; pass them in the workflow or the environment, and revoke any that was committed", shown)
	case i >= 0 && !declared[i].IsInput():
		return Option{}, fmt.Errorf("%s: this option is only a flag; pass --%s", shown, declared[i].Flag())
	case i >= 0:
		return Option{}, fmt.Errorf("%s: this option differs from run to run; "+
			"set it in the workflow or on the command line", shown)
	case near != "":
		return Option{}, fmt.Errorf("%s: there is no such option; did you mean %s?", shown, near)
	case word == "with" || word == "salvage" || word == "options" || word == "inputs":
		return Option{}, fmt.Errorf("%s: options stand at the top of this file; remove this line, and their indent", shown)
	}
	return Option{}, fmt.Errorf("%s: there is no such option; remove it, or find its name in salvage run --help", shown)
}

// nearestOption returns the option of the file that a squashed word is a slip for, or a task file's name for.
func nearestOption(word string) string {
	var names []string
	for _, option := range declared {
		if option.InFile() {
			names = append(names, option.Name)
		}
	}
	inTaskFile := findTaskKey(cmp.Or(meant[word], word)).name
	if guess := cmp.Or(meantInFile[word], inTaskFile); slices.Contains(names, guess) {
		return guess
	}
	return spell.Nearest(word, names)
}
