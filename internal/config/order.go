package config

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml/ast"

	"salvage/internal/spell"
)

// orderKeys place a task among the others. Other tools have them too, so none is ever an error or part of the hash.
var orderKeys = []string{"needs", "depends_on", "priority"}

// readOrder reads one of the orderKeys. Its error is only to be warned of.
func (m *frontMatter) readOrder(e entry) (err error) {
	word := squash(e.key)
	i := slices.IndexFunc(orderKeys, func(key string) bool { return spell.Within(word, squash(key), 1) })
	switch {
	case word == "depends" || word == "dependencies":
		err = errors.New("there is no such key; did you mean needs?")
	case i < 0:
		return nil
	case word != squash(orderKeys[i]):
		err = fmt.Errorf("there is no such key; did you mean %s?", orderKeys[i])
	case word == "priority":
		err = m.readPriority(e.value)
	default:
		err = m.readNeeds(e.value)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", e.key, err)
	}
	return nil
}

func (m *frontMatter) readPriority(value ast.Node) error {
	text, err := scalar(value)
	if err != nil || blank(text) {
		return err
	}
	priority, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil {
		return refuse(text, "is not a whole number; the task with the highest runs first")
	}
	m.priority = priority
	return nil
}

// readNeeds takes a list, or one text with commas or lines between the names.
func (m *frontMatter) readNeeds(value ast.Node) error {
	names, err := scalars(value)
	if err != nil {
		return errors.New("this is not a list of names; write it like [parser, lexer]")
	}
	if _, isList := value.(*ast.SequenceNode); !isList {
		names = strings.FieldsFunc(names[0], func(r rune) bool { return r == ',' || r == '\n' })
	}
	for _, name := range names {
		if name := strings.TrimSpace(name); name != "" && !slices.Contains(m.needs, name) {
			m.needs = append(m.needs, name)
		}
	}
	return nil
}
