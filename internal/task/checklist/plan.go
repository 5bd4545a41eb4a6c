package checklist

import (
	"regexp"
	"slices"
)

// heading is one of a text's, with the number of boxes that come before it.
type heading struct {
	text               string
	level, boxesBefore int
}

// numbered matches "Task 2", "Phase 3: Tests", "1. Setup" and "2.1 Parser", after any emphasis or emoji.
var numbered = regexp.MustCompile(
	`(?i)^[^\pL\pN]*((task|phase|step|part|stage|milestone|chunk|iteration|section|sprint|slice|wave)\s*#?\d+|` +
		`\d{1,2}(\.\d+)*([.):]|\s|$))`)

// findParts takes the highest level of heading that has two numbered sections with boxes. A box outside those sections
// is about the plan as a whole, and so belongs to the last part.
func (l *List) findParts(headings []heading) {
	const deepest = 6
	for level := 1; level <= deepest; level++ {
		sections := l.numberedSections(headings, level)
		if len(sections) < 2 {
			continue
		}
		for i := range l.Boxes {
			l.Boxes[i].Part = len(sections)
		}
		for i, s := range sections {
			l.Parts = append(l.Parts, s.heading)
			for j := range s.boxes {
				s.boxes[j].Part = i + 1
			}
		}
		return
	}
}

type section struct {
	heading string
	boxes   []Box
}

func (l *List) numberedSections(headings []heading, level int) (sections []section) {
	headings = slices.DeleteFunc(slices.Clone(headings), func(h heading) bool { return h.level > level })
	for i, h := range headings {
		end := len(l.Boxes)
		if i+1 < len(headings) {
			end = headings[i+1].boxesBefore
		}
		if h.level == level && end > h.boxesBefore && numbered.MatchString(h.text) {
			sections = append(sections, section{h.text, l.Boxes[h.boxesBefore:end]})
		}
	}
	return sections
}

// IsPlan reports whether the text has parts.
func (l List) IsPlan() bool { return len(l.Parts) > 0 }

// OpenParts lists, in order, the numbers of the parts that have a box left.
func (l List) OpenParts() (parts []int) {
	for _, box := range l.Unticked() {
		if box.Part != 0 {
			parts = append(parts, box.Part)
		}
	}
	slices.Sort(parts)
	return slices.Compact(parts)
}

// TickedThrough returns the text with every box of the parts up to one ticked.
func (l List) TickedThrough(part int) string {
	return l.marked(func(box Box) bool { return box.Ticked || box.Part != 0 && box.Part <= part })
}
