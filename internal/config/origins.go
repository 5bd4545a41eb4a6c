package config

import (
	"fmt"
	"maps"
	"os"
	"strings"
)

// Origin is a value that is no default, and where it came from.
type Origin struct {
	Name string
	// Value is on one line, and cut short. It is empty for a credential.
	Value string
	// Place is a file and a line. It is empty for an input or a flag.
	Place string
	// Beats is the place in the configuration file that an input or a flag overrides, if there is one.
	Beats string
}

// Layer is Parse with a file beneath the values. The file's tasks count only if the values name none.
func Layer(v Values, way Way, f File) (Options, error) {
	var aside Options
	if v.NameTask() {
		aside, _ = Layer(nil, way, f) // of its mistakes, those that bear on this run are found below
		f = f.WithoutTasks()
	}
	merged, places := Values{}, map[string]string{}
	maps.Copy(merged, v)
	for _, s := range f.settings {
		places[s.name] = fmt.Sprintf("%s:%d", f.Path, s.line)
		if blank(v[s.name]) {
			merged[s.name] = s.text
		}
	}
	o, err := Parse(merged, way)
	o.FileTasksAside, o.FileLabelAside = aside.Tasks, aside.IssueLabel
	for _, option := range declared {
		origin := Origin{Name: option.Name, Value: option.show(merged[option.Name])}
		switch {
		case blank(merged[option.Name]) || option.expression != "" || option.Name == "mode":
			continue
		case blank(v[option.Name]):
			origin.Place = places[option.Name]
		default:
			origin.Beats = places[option.Name]
		}
		o.Origins = append(o.Origins, origin)
	}
	return o, err
}

// PlaceOf gives the file and the line that an option's value came from, or "" if it came from no file.
func (o Options) PlaceOf(name string) string {
	for _, origin := range o.Origins {
		if origin.Name == name {
			return origin.Place
		}
	}
	return ""
}

// WithoutFileTask gives the options as a rescue has them, less what the file says of a lone task.
func (o Options) WithoutFileTask() Options {
	if o.PlaceOf("prompt") != "" {
		o.Prompt = ""
	}
	if o.PlaceOf("name") != "" {
		o.Name = ""
	}
	if o.PlaceOf("issue") != "" {
		o.Issue = 0
	}
	return o
}

// GivenBy says where the values that are from no file came from.
func (o Options) GivenBy() string {
	if o.way == Action {
		return "the workflow's input"
	}
	return "the command line"
}

// TaskOrigins lists the options that the front matter of a task file sets. Mistakes in it are for ParseTask to report.
func TaskOrigins(root, file string) []Origin {
	raw, _ := os.ReadFile(under(root, file))
	doc, _ := splitDocument(raw)
	entries, _ := doc.entries()
	var origins []Origin
	for _, e := range entries {
		key := findTaskKey(e.key)
		option, isOption := lookup(key.name)
		if text, err := key.text(e); isOption && err == nil && text != "" {
			place := fmt.Sprintf("%s:%d", file, e.line)
			origins = append(origins, Origin{Name: option.Name, Value: option.show(text), Place: place})
		}
	}
	return origins
}

func (o Option) show(text string) string {
	if o.secret {
		return ""
	}
	all, _ := lines(newlines.Replace(text))
	if len(all) == 0 {
		return "none"
	}
	if short := shorten(strings.Join(all, "; "), 100); short != "" {
		return short
	}
	return "…"
}
