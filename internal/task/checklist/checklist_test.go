package checklist

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// outline spells each box as its part, its tick and its text.
func outline(l List) string {
	var all []string
	for _, box := range l.Boxes {
		all = append(all, fmt.Sprint(box.Part, map[bool]string{true: "x", false: "_"}[box.Ticked], box.Text))
	}
	return strings.Join(all, " | ")
}

func TestRead(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"no boxes":           {"Mend [it](x).", ""},
		"any kind of list":   {"- [ ] a\n* [x] b\n+ [X] c\n\n1. [ ] d", "0_a | 0xb | 0xc | 0_d"},
		"nested and wrapped": {"- [ ] a\n  goes on\n  - [ ] `b`\n", "0_a goes on | 0_`b`"},
		"BOM and CRLF":       {"\uFEFF- [ ] a\r\n  b\r\n- [x] c\r\n", "0_a b | 0xc"},
		"code and comments":  {"```\n- [ ] a\n```\n<!--\n- [ ] b\n-->\n\n    - [ ] c\n", ""},
		"placeholder, link":  {"- [ ]\n- [ ] \n- [x](a) b\n- [x]", ""},
		"tasks":              {"### Task 1: A\n- [x] a\n### Task 2\n- [ ] b\n", "1xa | 2_b"},
		"phases":             {"# Plan 9\n## **Phase 1**\n- [ ] a\n## 🚀 phase 2\n### Tests\n- [ ] b", "1_a | 2_b"},
		"numbers":            {"## 1. Setup\n- [ ] a\n## 2) Build\n- [ ] b\n## 3 Ship\n- [ ] c", "1_a | 2_b | 3_c"},
		"the highest level": {
			"## Phase 1\n### Task 1\n- [ ] a\n### Task 2\n- [ ] b\n## Phase 2\n- [ ] c", "1_a | 1_b | 2_c",
		},
		"below a numbered title":  {"# Task 12\n## Step 1\n- [ ] a\n## Step 2\n- [ ] b", "1_a | 2_b"},
		"one section":             {"## Task 1\n- [ ] a\n## Task 2\nNothing.", "0_a"},
		"sections with no number": {"## Client\n- [ ] a\n## 404 page\n- [ ] b\n## 2026 goals\n- [ ] c", "0_a | 0_b | 0_c"},
		"boxes of the whole plan": {
			"- [ ] a\n## Task 1\n- [ ] b\n## Notes\n- [ ] c\n## Task 2\n- [ ] d", "2_a | 1_b | 2_c | 2_d",
		},
	} {
		if got := outline(Read(c.text)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestTickingACopyChangesOnlyItsMarks(t *testing.T) {
	const plan = "## Task 1\n- [ ] Test\n## Task 2\n- [ ] Test\n## Task 3\n- [X] Ship\n"
	file := "\uFEFF---\r\ntitle: x\r\n---\r\n## Task 1\r\n- [ ] Test\r\n## Task 2\r\n- [x] Test\r\n- [x] Mine\r\n" +
		"## Task 3\r\n- [X] Ship\r\n"
	got := Read(file).TickedLike(Read(Read(plan).TickedThrough(1)))
	want := strings.NewReplacer("[ ] Test", "[x] Test", "[x] Test", "[ ] Test").Replace(file)
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if open := fmt.Sprint(Read(got).OpenParts()); open != "[2]" {
		t.Errorf("open parts: %s", open)
	}
}

func TestTicksNeverChangeTheBlankText(t *testing.T) {
	pieces := []string{
		"- [ ] a", "- [x] b", "[ ]", "\n", "\r\n", "  ", "\t", "## Task 1", "## 2. x", "```", "> ", "1. [X] é", "-\t[ ]\tc",
	}
	rapid.Check(t, func(t *rapid.T) {
		list := Read(strings.Join(rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(t, "text"), ""))
		part := rapid.IntRange(0, 3).Draw(t, "part")
		ticked := Read(list.TickedThrough(part))
		if ticked.Blank() != list.Blank() || len(ticked.Boxes) != len(list.Boxes) {
			t.Fatalf("%q became %q", list.Text, ticked.Text)
		}
		if open := ticked.OpenParts(); len(open) > 0 && open[0] <= part {
			t.Fatalf("part %d is open in %q", open[0], ticked.Text)
		}
	})
}

func TestNoBreakSpacesHideNoBoxAndNoPart(t *testing.T) {
	list := Read(strings.ReplaceAll("## Task 1\n- [ ] a\n## Task 2\n- [ ] b\n", " ", "\u00a0"))
	ticked := list.TickedThrough(1)
	if len(list.Parts) != 2 || !strings.Contains(ticked, "-\u00a0[x]\u00a0a") || len(Read(ticked).Unticked()) != 1 {
		t.Errorf("it has %d parts, and becomes %q", len(list.Parts), ticked)
	}
}
