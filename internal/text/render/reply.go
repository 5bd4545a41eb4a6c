package render

import (
	"fmt"
	"regexp"
	"strings"

	"salvage/internal/work"
)

// CommandMarker is the first line of the one reply to a command, by which the run and its post step find it to edit.
func CommandMarker(run string, comment int64) string {
	return fmt.Sprintf("<!-- salvage:reply:%s:%d -->", work.Slug(run), comment)
}

// Verdict is Comment without the task's marker.
func Verdict(r work.Report, s work.RunLinks) string {
	if r.Outcome.Delivered() && r.Delivery.PullURL != "" {
		return body("pointer", newView(r, s))
	}
	return body("report.md.tmpl", newView(r, s))
}

// Reply answers the comment that asked for a run, with the verdict. If the task has no issue but Salvage's own, whose
// description is the verdict, it only says what happened and links to that.
func Reply(r work.Report, s work.RunLinks, sameConversation bool) string {
	d := r.Delivery
	inOwnIssue := d.Issue != 0 && strings.HasSuffix(d.CommentURL, fmt.Sprint("/issues/", d.Issue))
	if sameConversation && inOwnIssue && !r.AnswersRound() {
		return strings.TrimSpace(markdown.execute("happened", budgets[0], newView(r, s))) +
			"\n\n" + link("The verdict", d.CommentURL) + " has the details, and says what to do next."
	}
	return Answer(r, s)
}

// Message is Text for one of Salvage's own messages, which may quote anybody. What it has between backticks stays code,
// and the address of one of the repository's pull requests or issues a link.
func Message(message string, s work.RunLinks) string {
	message = OneLine(message)
	pattern := "`[^` ][^`]*`"
	if !s.Local() {
		pattern += "|" + regexp.QuoteMeta(s.RepoURL) + `/(pull|issues)/\d+\b`
	}
	var out strings.Builder
	prose := func(text string) {
		// Text drops outer space, and two code spans must not touch.
		if marked := Text(text); strings.HasPrefix(text, " ") || out.Len() > 0 && strings.HasPrefix(marked, "`") {
			out.WriteString(" ")
		}
		out.WriteString(Text(text))
		if !blank(text) && strings.HasSuffix(text, " ") {
			out.WriteString(" ")
		}
	}
	done := 0
	for _, at := range regexp.MustCompile(pattern).FindAllStringIndex(message, -1) {
		prose(message[done:at[0]])
		if sofar := out.String(); strings.HasSuffix(sofar, "`") || strings.HasSuffix(sofar, "!") {
			out.WriteString(" ")
		}
		if found := message[at[0]:at[1]]; found[0] == '`' {
			out.WriteString(Code(strings.Trim(found, "`")))
		} else {
			out.WriteString(link("number "+found[strings.LastIndexByte(found, '/')+1:], found))
		}
		done = at[1]
	}
	prose(message[done:])
	return out.String()
}

// IsOwn reports whether Salvage wrote a comment, which with a personal token its author does not tell. One that quotes
// Salvage's is a person's.
func IsOwn(body string) bool { return strings.HasPrefix(strings.TrimSpace(body), "<!-- salvage:") }
