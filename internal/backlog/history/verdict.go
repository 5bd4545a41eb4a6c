package history

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"salvage/internal/work"
)

// verdictRefs is below Salvage's prefix, under a name that no task's slug can have.
const verdictRefs = work.RefPrefix + "+verdicts/"

// Verdict is what `/salvage verify` last found of a pull request's head. Its JSON names are a stored format.
type Verdict struct {
	Format  int          `json:"format"`
	Time    time.Time    `json:"time"`
	Commit  string       `json:"commit"`
	Verdict work.Verdict `json:"verdict"`
}

// VerdictRef is the ref of a pull request's verdict: a commit with no files, like a record.
func VerdictRef(pull int) string { return verdictRefs + strconv.Itoa(pull) }

// Message spells the verdict as a commit message.
func (v Verdict) Message() string {
	text, _ := json.Marshal(v) // it holds nothing that JSON cannot spell
	return "Salvage verdict\n\n" + string(text) + "\n"
}

// VerdictOn is the newest verdict on a commit that Salvage itself has stored, or "". It takes the message under the
// pull request's ref, which may be empty.
func (x *Index) VerdictOn(commit, message string) work.Verdict {
	var newest Verdict
	_, text, _ := strings.Cut(message, "\n\n")
	if json.Unmarshal([]byte(text), &newest) != nil || newest.Format > Format || newest.Commit != commit {
		newest = Verdict{}
	}
	for _, past := range x.tasks {
		for _, r := range slices.Backward(past.Records) {
			// A run that changed nothing names its base, of which it says nothing.
			if r.Commit == commit && r.Commit != r.Base && r.Verdict != work.Unverified && !r.Time.Before(newest.Time) {
				newest = Verdict{Time: r.Time, Verdict: r.Verdict}
			}
		}
	}
	return newest.Verdict
}
