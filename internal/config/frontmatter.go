package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"salvage/internal/spell"

	"github.com/goccy/go-yaml/ast"
)

// frontMatter is what a task file says beyond options.
type frontMatter struct {
	title, status string
	needs         []string
	priority      int
	// identity has each of Salvage's keys but status, in a form that does not depend on spelling or order.
	identity []string
	ignored  []error
}

// applyFrontMatter sets the options that a task file names, and derives the defaults anew.
func (o *Options) applyFrontMatter(doc document) (frontMatter, []error) {
	entries, err := doc.entries()
	if err != nil {
		return frontMatter{}, []error{err}
	}
	var matter frontMatter
	var errs []error
	seen := map[string]entry{}
	for _, e := range entries {
		if err := cmp.Or(o.applyIfNewer(e), matter.readOrder(e)); err != nil {
			matter.ignored = append(matter.ignored, lineError{e.line, err})
		}
		key, err := classify(e.key)
		if first, twice := seen[key.name]; twice {
			err = fmt.Errorf("%s: line %d already sets %s; keep one of them", e.key, first.line, first.key)
		} else if key.name != "" {
			seen[key.name] = e
			err = o.applyEntry(key, e, &matter)
		}
		if err != nil {
			errs = append(errs, lineError{e.line, err})
		}
	}
	o.derive()
	slices.Sort(matter.identity)
	return matter, errs
}

// applyIfNewer sets a newer option. What does not fit one may be another tool's, so its error is only to be warned of.
func (o *Options) applyIfNewer(e entry) error {
	for _, option := range declared {
		switch name, key := squash(option.Name), squash(e.key); {
		case !option.newer || option.perRun || !spell.Within(key, name, 1):
		case !option.PerTask():
			return fmt.Errorf("%s: %s holds for the whole run, not for one task", e.key, option.Name)
		case key != name:
			return fmt.Errorf("%s: there is no such key; did you mean %s?", e.key, option.Name)
		default:
			text, err := e.text(option.IsList)
			if err != nil {
				return fmt.Errorf("%s: %w", e.key, err)
			}
			if !blank(text) {
				_, err = o.apply(option, e.key, text)
			}
			return err
		}
	}
	return nil
}

// text gives an entry's value as it would stand in an input.
func (e entry) text(isList bool) (string, error) {
	if !isList {
		return scalar(e.value)
	}
	texts, err := scalars(e.value)
	text := strings.Join(texts, "\n")
	// An empty list means none, where an empty value means the run's.
	if _, isSequence := e.value.(*ast.SequenceNode); isSequence && blank(text) {
		text = "#"
	}
	return text, err
}

func (o *Options) applyEntry(key taskKey, e entry, matter *frontMatter) error {
	option, _ := lookup(key.name)
	text, err := e.text(option.IsList)
	text = strings.TrimSpace(text)
	if err == nil && key.seconds && text != "" {
		var seconds int
		seconds, err = atLeast(key.least)(text)
		text = fmt.Sprintf("%ds", seconds)
	}
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", e.key, err)
	case text == "":
	case key.name == "status":
		matter.status = spellStatus(text)
	case key.name == "title":
		matter.title = text
		matter.identity = append(matter.identity, "title="+text)
	default:
		value, err := o.apply(option, e.key, text)
		if err != nil {
			return err
		}
		// The value as parsed, so that 120s and 2m make the same task.
		matter.identity = append(matter.identity, fmt.Sprint(key.name, "=", value))
	}
	return nil
}
