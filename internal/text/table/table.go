// Package table reads the YAML files in which packages list what they know of other programs: their names, files and
// phrases.
package table

import (
	"regexp"
	"strings"
	"sync"

	"go.yaml.in/yaml/v4"
)

// Of returns the content of an embedded file. It is read on first use, since every keeper starts this binary and needs
// none of them. A mistake in it is Salvage's own, and fails every test that uses the table.
func Of[T any](text []byte) func() T {
	return sync.OnceValue(func() (table T) {
		if err := yaml.Load(text, &table, yaml.WithKnownFields()); err != nil {
			panic(err)
		}
		return table
	})
}

// Pattern is a regular expression, written as a list of its alternatives. An item may be another such list, and
// `{all: [A, B]}` is A followed by B.
type Pattern struct{ *regexp.Regexp }

// UnmarshalYAML compiles it.
func (p *Pattern) UnmarshalYAML(node *yaml.Node) (err error) {
	p.Regexp, err = regexp.Compile(spell(node, "|"))
	return err
}

func spell(node *yaml.Node, between string) string {
	switch node.Kind {
	case yaml.AliasNode:
		return spell(node.Alias, between)
	case yaml.MappingNode:
		return spell(node.Content[1], "")
	case yaml.SequenceNode:
		var parts []string
		for _, item := range node.Content {
			parts = append(parts, spell(item, "|"))
		}
		return "(?:" + strings.Join(parts, between) + ")"
	}
	return node.Value
}

// Regexp compiles a single expression on first use, for the same reason.
func Regexp(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
