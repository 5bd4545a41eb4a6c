package provider

import (
	_ "embed"
	"regexp"
	"slices"
	"strings"

	"salvage/internal/text/table"
)

//go:embed words.yml
var wordsFile []byte

// words are the phrases that that file lists and explains.
var words = table.Of[struct {
	Limited, DailyQuota, NoCredit, Quota, BadKey, NoAccess table.Pattern
	TooLarge, Refused, Invalid, Down, NoLogin, APIError    table.Pattern
	Name, Message, OwnWork, Aftermath, Footer              table.Pattern
}](wordsFile)

var statusInText = anyCase(
	`\b(?:status|error|http|code)["':\s(]{0,3}([45]\d\d)\b|\b([45]\d\d) (?:unauthorized|too many)`)

func anyCase(expression string) func() *regexp.Regexp { return table.Regexp("(?i)" + expression) }

func withoutNames(text string) string { return words().Name.ReplaceAllString(text, "…") }

// IsFooter reports whether a line is blank, or one of the counts that a tool prints after its model's last words.
func IsFooter(line string) bool {
	return words().Footer.MatchString(line) && !strings.Contains(line, "?")
}

// IsMessage reports whether a text ends in a provider's message.
func IsMessage(text string) bool { return lastMessage(text) != "" }

// lastMessage returns the provider's message that a text ends in, with what follows it, or "". A message that the agent
// went on after was not what ended it.
func lastMessage(text string) string {
	const mostLines, longestLine = 40, 2000
	lines := strings.Split(text, "\n")
	lines = lines[max(0, len(lines)-mostLines):]
	for i, line := range slices.Backward(lines) {
		line = withoutNames(line[:min(len(line), longestLine)])
		switch {
		case words().OwnWork.MatchString(line):
			return ""
		case words().Message.MatchString(line):
			return strings.TrimSpace(strings.Join(lines[i:], "\n"))
		case !words().Aftermath.MatchString(line) && !IsFooter(line):
			return ""
		}
	}
	return ""
}
