package config

import (
	"cmp"
	"errors"
	"fmt"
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
	return o.task(cmp.Or(o.Name, defaultName, "task"), "", checklist.Read(o.Prompt))
}

// IssueTask is the task that an issue's title and text describe.
func (o Options) IssueTask(issue work.Issue) work.Task {
	o.Issue = issue.Number
	prompt := strings.TrimSpace(issue.Title + "\n\n" + newlines.Replace(issue.Body))
	return o.task(fmt.Sprintf("issue-%d", issue.Number), issue.Title, checklist.Read(prompt))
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
	if holdsManyInJSON(file, doc.body) {
		errs = append(errs, errManyInJSON)
	}
	if len(errs) > 0 {
		return work.Task{}, inFile(file, errs...)
	}
	title, boxes := matter.title, checklist.Read(doc.body)
	if title == "" && takesFoldersName(file) && genericTitle.MatchString(titleOf(doc.body)) {
		title = TaskName(file)
	}
	if matter.every > 0 { // the ticks are those of the last time
		boxes = checklist.Read(boxes.Blank())
	}
	task := o.task(TaskName(file), title, boxes, matter.identity...)
	task.File, task.Needs, task.Priority, task.Every = file, matter.needs, matter.priority, matter.every
	task.TitleGiven, task.Alias = matter.title != "", matter.id
	task.Status = cmp.Or(task.Status, doc.status())
	if isFinished(task, boxes) {
		task.Status = checklist.Done
	}
	return task, nil
}

// genericTitle matches the first heading of a list of tasks that does not name its feature.
var genericTitle = regexp.MustCompile(`(?i)^((implementation )?(plan|tasks?)$|\d+\. )`)

// isFinished reports whether a task's file says, in some other tool's way, that nothing is left to do. In an ordinary
// task, ticked boxes may only tell what is there already.
func isFinished(task work.Task, boxes checklist.List) bool {
	allTicked := len(boxes.Boxes) > 0 && len(boxes.Unticked()) == 0
	boxesAreTheTask := takesFoldersName(task.File) || task.Status == checklist.InReview
	return allTicked && boxesAreTheTask || task.Status == checklist.Cancelled || archived.MatchString(task.File)
}

func (o Options) task(name, title string, boxes checklist.List, identity ...string) work.Task {
	prompt, lasting := boxes.Text, boxes.WithoutProgress()
	task := work.Task{
		Name:   name,
		Title:  cmp.Or(shorten(strings.Join(strings.Fields(cmp.Or(title, titleOf(prompt))), " "), longestTitle), name),
		Prompt: prompt,
		Hash:   hash(lasting, identity),

		Issue:        o.Issue,
		Gates:        slices.Clone(o.Gates),
		Reports:      slices.Clone(o.Reports),
		AllowedPaths: slices.Clone(o.AllowedPaths), Agents: slices.Clone(o.Agents),
		Limits: o.Limits,
		Policy: o.Policy,
	}
	if lasting != prompt {
		task.HashWithTicks = hash(prompt, identity)
	}
	if boxes.IsPlan() && len(boxes.OpenParts()) == 0 {
		task.Status = checklist.Done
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
		line = strings.Join(strings.Fields(line), " ")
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
