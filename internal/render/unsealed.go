package render

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// The first release sealed no description, so its lines are known by their shapes. These are a stored format.
const (
	codeSpan = "`+[^\n]*`+"
	lastLine = `Task ` + codeSpan + ` · Salvage (\[run[^\n]*\]\(\S+\)|run( \S+)?)` +
		`( · ([\d.hms ]+|\d+ (attempt|resume|repair)s?|[\d,]+ tokens(, [^·]*\d)?|(under )?\$[\d.]+|cost unknown))*`
	firstLine = `\*\*(Completed|Salvaged|Salvaged in part)\.\*\* .*` +
		`(\)\.|may be missing\.|came later\.|\d files?\.|on disk\.|changed\.\*\*|configuration\.\*\*|own:\*\* .*\.)`
)

var unsealedShapes = []string{
	firstLine, lastLine,
	`\*\*Next:\*\* (review|check) the changes.* to have the agent go on\.`,
	`\| Why it stopped \| What the gates said \| What became of the work \| Commit \|`, `\|---\|---\|---\|---\|`,
	"(\\| (`[a-z-]+`|–) ){3}\\| \\[`[0-9a-f]{7}`\\]\\(\\S+\\) \\|",
	`### (Problems|Warnings|Gates|With the base's own tests|Why the agent was stopped|What was tried|` +
		`Left out of the commit|(Changes|Later work that this lacks)(: [\d,]+ files?, \+[\d,]+ -[\d,]+)?)`,
	`[✓✗?] ` + codeSpan + ` (passed in|failed in|timed out after|could not run) [^\n]*\)(, with no output)?`,
	`(The gate|Both gates|All \d+ gates|\d+ of \d+ gates|A gate) (passed|failed|could not run to the end)( \(.*\))?\.`,
	`(There are no changes to verify|The gates gave no verdict|The tree changed under the gates[a-z, ]*)( \(.*\))?\.`,
	`(The work is|The files that were left out are, on top of the work,|What could not be pushed to a ref is) ` +
		`in a git bundle.*:`,
	`(- )?… and \d+ more(, in the log\.)?`,
	`<details><summary>In the agent's own words \(not verified\)</summary>`, `Its commits:`, `The last that it said:`,
	`(Closes|Refers to) #\d+\.`,
	"With the bot's workflow installed, comment .*`/salvage discard`\\.",
}

// unsealedItems gives the shapes of the items under each heading.
var unsealedItems = map[string]string{
	"### Problems": `- (Salvage |The (work|branch|token|record) |Too large even ).*`,
	"### Warnings": "- `[a-z-]+`: .*",
	"### Why the agent was stopped": `- (Quiet for .*\.|(The call that kept repeating|The open tool call|` +
		`The last retry notice|Still running): ` + codeSpan + `)`,
	"### What was tried": `- ((Attempt \d+|A repair|The \w+ step|Tried the|This run added|Resumed from the work|` +
		`Started afresh,|Salvage went no further:|Another tool ran)('s)? .*\.|Also kept: ` + codeSpan + `)`,
	"### Left out of the commit": `- ` + codeSpan + `: [a-z].*`,
}

func whole(shapes ...string) *regexp.Regexp {
	return regexp.MustCompile(`^(` + strings.Join(shapes, "|") + `)$`)
}

var unsealedLine = sync.OnceValue(func() *regexp.Regexp { return whole(unsealedShapes...) })

// unsealedLines marks the lines that the first release wrote.
func unsealedLines(lines []string) []bool {
	own := make([]bool, len(lines))
	lines = slices.Clone(lines)
	for i := range lines {
		lines[i] = strings.TrimRight(lines[i], " \t")
	}
	start := max(0, slices.IndexFunc(lines, whole(firstLine).MatchString))
	isLast, item, beforeOutput := whole(lastLine), whole(), whole(`[✓✗?] .*\)`, `### (Changes|Later).*`, `.*:`)
	var fence string
	var inDetails, afterOwn, awaitsOutput, ownFence, script bool
	for i := start; i < len(lines); i++ {
		line := lines[i]
		switch opened := strings.TrimRight(line, "abcdefghijklmnopqrstuvwxyz"); {
		case blank(line):
			continue
		case fence != "":
			own[i] = ownFence
			if line == fence {
				fence = ""
			}
		case strings.HasPrefix(line, "```") && strings.Trim(opened, "`") == "":
			fetches := i+1 < len(lines) && strings.HasPrefix(lines[i+1], "git fetch origin refs/salvage/")
			ownFence = afterOwn && line == opened+"sh" || awaitsOutput && line == opened+"text" || fetches
			own[i], fence, script = ownFence, opened, line == opened+"sh"
		case line == "</details>":
			own[i], inDetails = inDetails, false
		case line == "---":
			// Salvage's one rule comes before the commands, or before a note that somebody put between them.
			rest := slices.DeleteFunc(slices.Clone(lines[i:]), blank)
			at := slices.IndexFunc(rest, func(line string) bool { return strings.HasPrefix(line, "With the bot's workflow") })
			own[i] = at == 1 || at > 1 && afterOwn && rest[at-1] != "---"
		default:
			own[i] = unsealedLine().MatchString(line) || item.MatchString(line)
		}
		afterOwn = own[i]
		if !own[i] || fence != "" {
			continue
		}
		if isLast.MatchString(line) {
			break
		} else if strings.HasPrefix(line, "### ") {
			item = whole(unsealedItems[line])
		}
		// A gate's script, in a fence of its own, comes before its output.
		awaitsOutput = beforeOutput.MatchString(line) || awaitsOutput && script
		inDetails = inDetails || strings.HasPrefix(line, "<details>")
	}
	return own
}
