package render

import (
	"regexp"
	"strings"
)

// replyMarker is the last line of the replies that begin with no CommandMarker.
const replyMarker = "<!-- salvage -->"

// unmarkedReply matches how the replies of the first release begin, which have no marker.
var unmarkedReply = regexp.MustCompile(`^(\*\*(Completed|Salvaged|Salvaged in part|Incomplete|Unchanged|Skipped|` +
	`Cancelled|Not merged)\.\*\* |\*\*(Refused|Failed):\*\* |\*\*(Merged|Discarded)\*\* the |\*\*(Verdict:|Task) \x60|` +
	`(The agent is working|Running the gates on \S+|\S+ has moved, so the result of merging is verified first) in \[|` +
	`The head \x60[0-9a-f]{7}\x60 has |Salvage keeps no work for this\. |` +
	`There is no command \x60|\| Command \| What it does \|)`)

// IsOwn reports whether Salvage wrote a comment, which with a personal token its author does not tell. One that quotes
// Salvage's is a person's.
func IsOwn(body string) bool {
	body = strings.TrimSpace(body)
	return strings.HasPrefix(body, "<!-- salvage:") || strings.HasSuffix(body, "\n"+replyMarker) ||
		unmarkedReply.MatchString(body)
}
