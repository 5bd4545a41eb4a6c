package config

import (
	"slices"
	"strings"
	"testing"
)

func TestNeedsAndPriorityNeverFailAFileOrChangeItsHash(t *testing.T) {
	plain, _ := ParseTask("t.md", []byte("Do it."), Options{})
	for matter, want := range map[string]struct {
		needs, warning string
		priority       int
	}{
		"needs: a":                       {needs: "a"},
		"Needs: a, b ,a":                 {needs: "a b"},
		"dependsOn:\r\n  - a\r\n  - 7":   {needs: "a 7"},
		"needs: [a]\ndepends_on: [a, b]": {needs: "a b"},
		"needs: []\npriority:":           {},
		"priority: -3":                   {priority: -3},
		"priority: '10'":                 {priority: 10},
		"priority: high":                 {warning: "t.md:2: priority: \"high\" is not a whole number"},
		"priority: [1]":                  {warning: "t.md:2: priority:"},
		"needs: {job: build}":            {warning: "not a list of names"},
		"depends_on: [{id: 1}, a]":       {warning: "not a list of names"},
		"need: a":                        {warning: "did you mean needs?"},
		"dependencies: [a]":              {warning: "did you mean needs?"},
		"priorty: 1":                     {warning: "did you mean priority?"},
	} {
		task, err := ParseTask("t.md", []byte("---\n"+matter+"\n---\nDo it."), Options{})
		advice := strings.Join(task.Advice, "\n")
		if err != nil || task.Hash != plain.Hash || !slices.Equal(task.Needs, strings.Fields(want.needs)) ||
			task.Priority != want.priority || !strings.Contains(advice, want.warning) || want.warning == "" && advice != "" {
			t.Errorf("%q gives %v, priority %d, advice %q and the error %v", matter, task.Needs, task.Priority, advice, err)
		}
	}
}
