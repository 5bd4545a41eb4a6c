package config

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

// priorityWords are the scales of other tools. The middle of each is 0, which is a task with no priority.
var priorityWords = map[string]int{
	"critical": 2, "urgent": 2, "blocker": 2, "highest": 2, "p0": 2,
	"high": 1, "major": 1, "must": 1, "p1": 1,
	"medium": 0, "med": 0, "normal": 0, "should": 0, "none": 0, "p2": 0,
	"low": -1, "minor": -1, "could": -1, "p3": -1,
	"lowest": -2, "trivial": -2, "backlog": -2, "p4": -2,
}

// firstWord finds the word that counts in "🔴 High", "P1 (this week)" and "must-have".
var firstWord = regexp.MustCompile(`[\pL\d]+`)

func (m *frontMatter) setPriority(key, text string) error {
	if number, err := strconv.Atoi(text); err == nil {
		m.priority = number
		return nil
	}
	priority, known := priorityWords[strings.ToLower(firstWord.FindString(text))]
	if !known {
		return fmt.Errorf("%s: %w", key, refuse(text, "is not a priority; write critical, high, medium or low, "+
			"P0 to P4, or a whole number, of which the highest runs first"))
	}
	m.priority = priority
	return nil
}

// days matches the start of "7d", "2 weeks" and "1d12h".
var days = regexp.MustCompile(`(?i)^(\d{1,4}) ?(d|days?|w|weeks?)($|[ \d].*)`)

func (m *frontMatter) setEvery(key, text string) (err error) {
	inHours := text
	if match := days.FindStringSubmatch(text); match != nil {
		count, _ := strconv.Atoi(match[1]) // it is a few digits
		if strings.EqualFold(match[2][:1], "w") {
			count *= 7
		}
		inHours = fmt.Sprintf("%dh%s", 24*count, match[3])
	}
	m.every, err = duration(inHours)
	if err != nil {
		return fmt.Errorf("%s: %w", key, refuse(text, "is not a length of time; write it like 12h, 7d or 2w"))
	}
	return nil
}

// addNeeds takes a list, or one text with commas or lines between the names.
func (m *frontMatter) addNeeds(e entry) error {
	names, err := scalars(e.value)
	if err != nil {
		return fmt.Errorf("%s: this is not a list of names; write it like [parser, lexer]", e.key)
	}
	if e.value.Kind != yaml.SequenceNode {
		names = strings.FieldsFunc(names[0], func(r rune) bool { return r == ',' || r == '\n' })
	}
	for _, name := range names {
		if name := strings.TrimSpace(name); name != "" && !slices.Contains(m.needs, name) {
			m.needs = append(m.needs, name)
		}
	}
	return nil
}
