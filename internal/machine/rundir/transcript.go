package rundir

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"salvage/internal/agent"
	"salvage/internal/text/logs"
	"salvage/internal/text/redact"
)

var stepLog = regexp.MustCompile(`-(code|repair|review|judge)\.log$`)

// Transcript returns what the agents said and did, as plain text, from a task's logs. Of a start of an agent that says
// more than two megabytes, the middle is left out.
func Transcript(files []string, secrets *redact.Secrets) string {
	var out strings.Builder
	for _, file := range files {
		step := stepLog.FindStringSubmatch(file)
		if step == nil {
			continue
		}
		// A plain command has no events to be put into words, so its log is its transcript.
		log, err := os.Open(file + agent.TranscriptSuffix)
		if err != nil {
			log, err = os.Open(file)
		}
		if err != nil {
			continue
		}
		text := logs.Ends{Head: 1 << 20, Tail: 1 << 20}
		_, _ = io.Copy(&text, log) // what can be read is still worth showing
		log.Close()
		fmt.Fprintf(&out, "== The %s step\n%s\n\n", step[1], strings.TrimSpace(logs.Plain(secrets, text.String())))
	}
	return out.String()
}
