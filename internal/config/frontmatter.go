package config

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// frontMatter is what a task file says beyond options.
type frontMatter struct {
	title, id string
	every     time.Duration
	needs     []string
	priority  int
	// identity has the keys that go into the task's hash, in a form that does not depend on spelling or order.
	identity []string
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
		if sameWord(e.key, "id") { // it is another tool's key, so no value of it is a mistake
			matter.id, _ = scalar(e.value)
		}
		key, err := classify(e.key)
		if first, twice := seen[key.name]; twice {
			err = e.repeats(first)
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

func (o *Options) applyEntry(key taskKey, e entry, matter *frontMatter) error {
	if key.name == "needs" || key.name == "depends_on" || key.name == "dependencies" {
		return matter.addNeeds(e)
	}
	text, err := key.text(e)
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", e.key, err)
	case text == "" || key.name == "status":
	case key.name == "every":
		return matter.setEvery(e.key, text)
	case key.name == "priority":
		return matter.setPriority(e.key, text)
	case key.name == "title":
		matter.title = text
		matter.identity = append(matter.identity, "title="+text)
	default:
		option, _ := lookup(key.name)
		value, err := o.apply(option, e.key, text)
		if err != nil || option.notInHash {
			return err
		}
		// The value as parsed, so that 120s and 2m make the same task.
		matter.identity = append(matter.identity, fmt.Sprint(key.name, "=", value))
	}
	return nil
}

// text returns an entry's value as it would stand in the input that the key sets.
func (key taskKey) text(e entry) (string, error) {
	option, _ := lookup(key.name)
	text, err := e.text(option.IsList)
	text = strings.TrimSpace(text)
	if err != nil || !key.seconds || text == "" {
		return text, err
	}
	seconds, err := atLeast(key.least)(text)
	return fmt.Sprintf("%ds", seconds), err
}
