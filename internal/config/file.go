package config

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"salvage/internal/text/spell"
)

const (
	// DefaultFile is where the configuration file is looked for, from the repository's root.
	DefaultFile = ".salvage/config.yml"
	// NoFile is the value of `config` under which none is read.
	NoFile = "none"
	// MaxFileSize is how much of a file to read. Anything longer is over the limit in every encoding.
	MaxFileSize = 4 * maxYAML
)

// File is a configuration file. The zero File sets nothing.
type File struct {
	Path     string
	settings []setting
}

// setting is one option of a File, with its text as it would stand in an input.
type setting struct {
	name, text string
	line       int
}

// ReadFile reads a configuration file and checks every value, whether or not a run will use it. The error has a line
// for each mistake, which begins with the path and the line number. Even then, the File has the lines that are right.
func ReadFile(path string, raw []byte) (File, error) {
	f := File{Path: path}
	entries, err := fileEntries(raw)
	if err != nil {
		return f, inFile(path, err)
	}
	var errs []error
	seen := map[string]entry{}
	for _, e := range entries {
		if e.key == "$schema" {
			continue
		}
		option, err := fileOption(e.key)
		text := ""
		if first, twice := seen[option.Name]; twice {
			err = e.repeats(first)
			f = f.Without(option.Name)
		} else if err == nil {
			seen[option.Name] = e
			text, err = e.checkedText(option)
		}
		if err != nil {
			errs = append(errs, lineError{e.line, err})
		} else if !blank(text) {
			f.settings = append(f.settings, setting{option.Name, text, e.line})
		}
	}
	return f, inFile(path, errs...)
}

const noBreakSpace = "\u00a0"

var (
	// pasted finds what comes along from a web page, and what YAML would misread or refuse without naming it.
	pasted          = regexp.MustCompile("(?m)^(```|[ -]*(\\w[\\w-]*: *)?" + noBreakSpace + ")")
	errNoBreakSpace = errors.New("there is a no-break space, as in text from a web page; type a plain space in its place")
)

func fileEntries(raw []byte) ([]entry, error) {
	if len(raw) > MaxFileSize {
		return nil, errTooLarge.inConfiguration()
	}
	text, err := decode(raw)
	if err != nil {
		return nil, err
	}
	if at := pasted.FindStringIndex(text); at != nil {
		line := strings.Count(text[:at[0]], "\n") + 1
		if strings.HasSuffix(text[:at[1]], noBreakSpace) {
			return nil, lineError{line, errNoBreakSpace}
		}
		return nil, lineError{line, errors.New("this is a fence of Markdown, not YAML; remove the lines of ```")}
	}
	entries, err := document{matter: text}.entries()
	if at, ok := errors.AsType[lineError](err); ok {
		if bad, ok := errors.AsType[yamlError](at.error); ok {
			err = lineError{max(at.line, 1), bad.inConfiguration()}
		}
	}
	return entries, err
}

// checkedText gives an entry's value, if the option accepts it.
func (e entry) checkedText(option Option) (string, error) {
	// A script's lines may be a list too, as the gates may.
	byLine := option.IsList || option.Name == "setup"
	text, err := e.text(byLine)
	switch {
	case hasExpression(option, text):
		err = errors.New("only a workflow can work out ${{ }}; set this option there, under `with`")
	case err != nil:
	case option.Placeholder != "TEXT" && strings.Contains(text, noBreakSpace):
		err = errNoBreakSpace
	case byLine && e.folded: // all gates but the first would become its arguments
		err = refuse(text, "is how YAML joins these lines; write `%s: |` above them, or begin each with `- `", e.key)
	default:
		_, err = new(Options).apply(option, e.key, text)
		return text, err
	}
	return "", fmt.Errorf("%s: %w", e.key, err)
}

// hasExpression finds a workflow's expression where it cannot be meant as text.
func hasExpression(option Option, text string) bool {
	if !strings.Contains(text, "${{") || option.Placeholder == "TEXT" {
		return false
	}
	_, notBash := syntax.NewParser().Parse(strings.NewReader(text), "")
	return option.Placeholder != "SHELL" || notBash != nil
}

// Sets reports whether the file gives an option a value.
func (f File) Sets(name string) bool {
	return slices.ContainsFunc(f.settings, func(s setting) bool { return s.name == name })
}

// Without gives the file less some of its options.
func (f File) Without(names ...string) File {
	named := func(s setting) bool { return slices.Contains(names, s.name) }
	f.settings = slices.DeleteFunc(slices.Clone(f.settings), named)
	return f
}

// WithoutTasks gives the file less all that names a task.
func (f File) WithoutTasks() File {
	return f.Without("prompt", "name", "tasks", "issue", "issue_label")
}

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
