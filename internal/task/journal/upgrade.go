package journal

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// fromFormat1 lists what format 1 spelled differently, each beside today's spelling. No user's text can match, since
// JSON escapes the quotes inside a string.
var fromFormat1 = strings.NewReplacer(
	`"brief":`, `"input":`,
	`"declared":true`, `"done":true`,
	`"heard":`, `"last_comment_id":`,
	`"hindrance":`, `"stop":`,
	`"lower":`, `"parent":`,
	`"obstacle":`, `"publish_blocker":`,
	`"safe":`, `"saved":`,
	`"said":`, `"final_message":`,
	`"shelves":`, `"sides":`,
	`"stashes_unread":`, `"sides_unread":`,
	`"whole":`, `"complete":`,

	`"kind":"settle"`, `"kind":"decide"`,
	`"kind":"settled"`, `"kind":"decided"`,
	`"kind":"conclude"`, `"kind":"announce"`,
	`"kind":"concluded"`, `"kind":"announced"`,

	`"clean_verify":false,"second_opinion":true`, `"clean_verify":"auto"`,
	`"clean_verify":false`, `"clean_verify":"false"`,
	`"clean_verify":true`, `"clean_verify":"true"`,

	`,"candidate":-1`, ``,
)

// candidateID matches an id, which format 1 counted from 0.
var candidateID = regexp.MustCompile(`"candidate":\d+`)

// upgrade returns a line in today's format. It goes line by line, since a post step appends to the journal it finds.
func upgrade(line []byte) []byte {
	if !bytes.HasPrefix(line, []byte(`{"format":1,`)) {
		return line
	}
	return candidateID.ReplaceAllFunc([]byte(fromFormat1.Replace(string(line))), func(field []byte) []byte {
		name, digits, _ := strings.Cut(string(field), ":")
		id, _ := strconv.Atoi(digits) // the pattern admits only digits
		return fmt.Appendf(nil, "%s:%d", name, id+1)
	})
}
