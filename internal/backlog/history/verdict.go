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

// parseVerdict returns the zero Verdict for one that this release cannot read.
func parseVerdict(message string) (v Verdict) {
	_, text, _ := strings.Cut(message, "\n\n")
	if json.Unmarshal([]byte(text), &v) != nil || v.Format > Format {
		return Verdict{}
	}
	return v
}

// VerdictOn returns the newest verdict that Salvage itself has stored on a pull request's head, or "". Any workflow may
// set a commit status, but storing one of these takes a push.
func (x *Index) VerdictOn(pull int, commit string) work.Verdict {
	newest := x.verdicts[VerdictRef(pull)]
	if newest.Commit != commit {
		newest = Verdict{}
	}
	for _, past := range x.tasks {
		for _, r := range slices.Backward(past.Records) {
			// A run that changed nothing names its base, of which it says nothing.
			judgedIt := r.Commit == commit && r.Commit != r.Base && r.Verdict != work.Unverified
			if judgedIt && !r.Time.Before(newest.Time) {
				newest = Verdict{Time: r.Time, Verdict: r.Verdict}
			}
		}
	}
	return newest.Verdict
}
