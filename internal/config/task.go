package config

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"salvage/internal/task/checklist"
	"salvage/internal/work"
)

// PromptTask is the inline task. It is named defaultName unless `name` is set.
func (o Options) PromptTask(defaultName string) work.Task {
	return o.task(cmp.Or(o.Name, defaultName, "task"), "", o.Prompt)
}

// IssueTask is the task that an issue's title and text describe.
func (o Options) IssueTask(issue work.Issue) work.Task {
	o.Issue = issue.Number
	prompt := strings.TrimSpace(issue.Title + "\n\n" + newlines.Replace(issue.Body))
	return o.task(fmt.Sprintf("issue-%d", issue.Number), issue.Title, prompt)
}

// ParseTask reads a task file. What its front matter does not set comes from the options.
// The error has a line for each mistake, which begins with the path and the line number.
func ParseTask(file string, text []byte, o Options) (work.Task, error) {
	doc, err := splitDocument(text)
	if err != nil {
		return work.Task{}, inFile(file, err)
	}
	matter, errs := o.applyFrontMatter(doc)
	if doc.body == "" {
		errs = append(errs, errors.New("the task has no text; write what the agent should do, below any front matter"))
	}
	if len(errs) > 0 {
		return work.Task{}, inFile(file, errs...)
	}
	base := path.Base(file)
	task := o.task(cmp.Or(strings.TrimSuffix(base, path.Ext(base)), base), matter.title, doc.body, matter.identity...)
	task.File, task.Needs, task.Priority = file, matter.needs, matter.priority
	task.Status, task.TitleGiven = cmp.Or(task.Status, matter.status), matter.title != ""
	return task, nil
}

func (o Options) task(name, title, prompt string, identity ...string) work.Task {
	boxes := checklist.Read(prompt)
	task := work.Task{
		Name:   name,
		Title:  cmp.Or(shorten(strings.Join(strings.Fields(cmp.Or(title, titleOf(prompt))), " "), longestTitle), name),
		Prompt: prompt,
		Hash:   hash(boxes.Blank(), identity),

		Issue:        o.Issue,
		Gates:        slices.Clone(o.Gates),
		Reports:      slices.Clone(o.Reports),
		AllowedPaths: slices.Clone(o.AllowedPaths), Agents: slices.Clone(o.Agents),
		Limits: o.Limits,
		Policy: o.Policy,
	}
	if boxes.Blank() != prompt {
		task.HashWithTicks = hash(prompt, identity)
	}
	if boxes.IsPlan() && len(boxes.OpenParts()) == 0 {
		task.Status = "done"
	}
	return task
}

func hash(prompt string, identity []string) string {
	parts := append([]string{prompt}, identity...)
	for i, part := range parts {
		parts[i] = untouched(part)
	}
	return work.Hash(parts...)
}

var typography = strings.NewReplacer("‘", "'", "’", "'", "“", `"`, "”", `"`, "–", "-", "—", "-")

// untouched undoes what editors do to a text unasked, which must not make a finished task due again.
// Stored hashes depend on it, so it must not change.
func untouched(text string) string {
	return trailingSpace.ReplaceAllString(typography.Replace(norm.NFKC.String(text)), "")
}

const longestTitle = 100

var (
	trailingSpace = regexp.MustCompile(`(?m)[ \t]+$`)
	heading       = regexp.MustCompile(`^(#{1,6})[ \t]+(.*?)([ \t]+#+)?$`)
	htmlComment   = regexp.MustCompile(`(?s)<!--.*?-->`)
)

// titleOf finds the heading that names a text, or else its first line. A subheading after the first line,
// such as "## Notes", names only a part.
func titleOf(text string) string {
	first, fenced := "", false
	for line := range strings.Lines(htmlComment.ReplaceAllString(text, "")) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "```") || strings.HasPrefix(line, "~~~") {
			fenced = !fenced
			continue
		}
		if m := heading.FindStringSubmatch(line); m != nil && !fenced && (first == "" || m[1] == "#") {
			return m[2]
		}
		first = cmp.Or(first, line)
	}
	return first
}

// shorten cuts a text to a number of characters, at a word's end if one is near.
// shorten never cuts a word in two, since a part of a secret could not be masked. Scripts without spaces cut anywhere.
func shorten(text string, longest int) string {
	if utf8.RuneCountInString(text) <= longest {
		return text
	}
	inWord := func(r rune) bool { return r != ' ' && !unicode.Is(unicode.Lo, r) }
	if cut := strings.TrimSpace(strings.TrimRightFunc(string([]rune(text)[:longest-1]), inWord)); cut != "" {
		return cut + "…"
	}
	return ""
}

// lineError is a mistake on one line of a file.
type lineError struct {
	line int
	error
}

func inFile(file string, errs ...error) error {
	placed := make([]error, len(errs))
	for i, err := range errs {
		place := file
		if at, ok := errors.AsType[lineError](err); ok {
			place = fmt.Sprintf("%s:%d", file, at.line)
		}
		placed[i] = fmt.Errorf("%s: %w", place, err)
	}
	return errors.Join(placed...)
}
