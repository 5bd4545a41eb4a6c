// Package judge turns what a judging agent wrote into a judgement. Nothing in a report is trusted: what cannot be read
// is no pass, a requirement that it passes over is not met, and the tests that it names are looked up in the results.
package judge

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"salvage/internal/agent/provider"
	"salvage/internal/task/reportfile"
	"salvage/internal/work"
)

// Question is what a judge is asked.
type Question struct {
	// Boxes are the requirements that the task spells out. With none, the judge lists them.
	Boxes []string
	// Earlier is set for the second look, which is only at its open points.
	Earlier work.Judgement
	// Evidence is the gates' word on the work.
	Evidence work.Evidence
}

// Asked lists the requirements that the judge is given, in the order of their numbers.
func (q Question) Asked() []string {
	if !q.Earlier.Given() {
		return q.Boxes
	}
	var asked []string
	for _, r := range q.Earlier.Unmet() {
		asked = append(asked, r.Text)
	}
	return asked
}

// Read returns the opinion in a report file or, failing that, at the end of a closing message. Its error is a clause
// that says why there is none.
func Read(q Question, file string, run work.AgentRun) (work.Opinion, error) {
	message := withoutFooter(run.FinalMessage)
	opinion, err := q.read(cmp.Or(file, message))
	if fromMessage, failure := q.read(message); err != nil && failure == nil {
		opinion, err = fromMessage, nil
	}
	// A judge that declares itself blocked objects, whatever else it wrote.
	if run.Ending == work.Blocked {
		if err != nil {
			opinion.Judgement.Requirements = q.requirements(nil)
		}
		opinion.Judgement.Findings = append(opinion.Judgement.Findings, work.Finding{Text: run.Question, Blocking: true})
		return opinion, nil
	}
	return opinion, err
}

// withoutFooter takes off the counts that a tool prints after its model's last words.
func withoutFooter(message string) string {
	lines := strings.Split(message, "\n")
	for last := len(lines) - 1; last > 0 && provider.IsFooter(lines[last]) && !strings.Contains(lines[last], "}"); last-- {
		lines = lines[:last]
	}
	return strings.Join(lines, "\n")
}

var errNoRequirements = errors.New("it lists no requirements")

func (q Question) read(text string) (work.Opinion, error) {
	r, err := reportfile.Parse[report](text)
	switch {
	case err != nil:
		return work.Opinion{}, err
	case r.Requirements == nil && r.Findings == nil:
		return work.Opinion{}, errNoRequirements
	}
	j := work.Judgement{Requirements: q.requirements(r.Requirements), Findings: q.Earlier.Remarks()}
	for _, f := range r.Findings {
		finding := work.Finding{Path: f.Path, Line: int(f.Line), Text: strings.TrimSpace(f.Text), Blocking: f.Blocking}
		if (finding.Text != "" || f.Blocking) && !slices.Contains(j.Findings, finding) {
			j.Findings = append(j.Findings, finding)
		}
	}
	// An objection counts by itself. A pass does not, if it says nothing of what was asked for.
	if len(j.Requirements) == 0 && j.OpenPoints() == 0 && !q.Earlier.Given() {
		return work.Opinion{}, errNoRequirements
	}
	said := work.Description{Title: strings.TrimSpace(r.Title), Summary: strings.TrimSpace(r.Summary)}
	return work.Opinion{Judgement: j, Description: said}, nil
}

const passedOver = "The judge passed it over."

// requirements lays a report's answers over the requirements that are known, and adds those that only it names. Of two
// answers on one requirement, the worse counts.
func (q Question) requirements(answers []answer) []work.Requirement {
	all := slices.Clone(q.Earlier.Requirements)
	if !q.Earlier.Given() {
		for _, box := range q.Boxes {
			all = append(all, work.Requirement{Text: box, Note: passedOver})
		}
	}
	var numbers []int // the place of each requirement that was asked about
	wordings := make([]string, len(all))
	for i, r := range all {
		wordings[i] = wording(r.Text)
		if !r.Met {
			numbers = append(numbers, i)
		}
	}
	answered := map[int]bool{}
	for _, a := range answers {
		r := work.Requirement{Text: strings.TrimSpace(a.Text), Met: a.Met, Test: a.Test, Note: a.Note}
		switch i := a.place(wordings, numbers, answered); {
		case i >= 0 && (!answered[i] || !a.Met):
			r.Text = all[i].Text
			all[i], answered[i] = r, true
		case i < 0 && (r.Text != "" || !r.Met):
			all = append(all, r)
		}
	}
	for i, r := range all {
		all[i].Support = support(r.Test, q.Evidence)
	}
	return all
}

var (
	leadingNumber = regexp.MustCompile(`^\s*(\d+)[.):]\s`)
	noWord        = regexp.MustCompile(`[^\pL\pN]+`)
)

// wording is a text less its markup, punctuation and case, with a space around each word.
func wording(text string) string { return noWord.ReplaceAllString(" "+strings.ToLower(text)+" ", " ") }

// place finds the requirement that an answer is about: by its words, else by its number, else as the longest whose
// words it holds. It returns -1 if there is none. An answer's position says nothing, since a report may skip any.
func (a answer) place(wordings []string, numbers []int, answered map[int]bool) int {
	number, said := int(a.Number), wording(a.Text)
	if found := leadingNumber.FindStringSubmatch(a.Text); found != nil && number == 0 {
		number, _ = strconv.Atoi(found[1])
	}
	byNumber, same, within := -1, -1, -1
	if number >= 1 && number <= len(numbers) {
		byNumber = numbers[number-1]
	}
	for i, known := range wordings {
		switch {
		case known == " ":
		case known == said && (same < 0 || i == byNumber || answered[same] && !answered[i]):
			same = i // a plan may ask the same in each part
		case strings.Contains(said, known) && (within < 0 || len(known) > len(wordings[within])):
			within = i
		}
	}
	for _, i := range []int{same, byNumber} {
		if i >= 0 {
			return i
		}
	}
	return within
}

// report is the JSON that a judge writes.
type report struct {
	Title, Summary string
	// Requirements is nil if the key is missing.
	Requirements []answer
	Findings     []struct {
		Path, Text string
		Line       reportfile.Number
		Blocking   bool
	}
}

// answer is what a report says of one requirement.
type answer struct {
	Number           reportfile.Number
	Text, Test, Note string
	Met              bool
}

// support says what the gates' results show of a test that the judge has named. A name that fits several tests gets the
// weakest of their results.
func support(named string, e work.Evidence) work.Support {
	found := testsNamed(strings.Trim(named, "` "), e)
	if len(found) == 0 {
		return work.OnlyRead
	}
	weakest := work.FailsWithout
	for name, status := range found {
		if status != work.TestPassed {
			return work.OnlyRead
		}
		// A test that merely does not build without the change has not been seen to fail.
		if e.Proof.Kind != work.Proved || e.Proof.ByGates || !slices.Contains(e.Proof.Tests, name) {
			weakest = work.Passes
		}
	}
	return weakest
}

// testsNamed returns the test with a name or, if there is none, those whose names end with it. Runners put a file, a
// package or a suite first.
func testsNamed(named string, e work.Evidence) map[string]work.TestStatus {
	found := map[string]work.TestStatus{}
	for _, gate := range e.Gates {
		for name, status := range gate.Cases {
			if before, ends := strings.CutSuffix(name, named); ends && named != "" && isPrefix(before) {
				found[name] = max(found[name], status)
			}
		}
	}
	if status, exact := found[named]; exact {
		return map[string]work.TestStatus{named: status}
	}
	return found
}

// isPrefix reports whether the start of a test's name ends where a file, a package or a suite does.
func isPrefix(start string) bool {
	return start == "" || slices.ContainsFunc([]string{".", "/", ":", ": ", "> ", "› ", "#"}, func(separator string) bool {
		return strings.HasSuffix(start, separator)
	})
}
