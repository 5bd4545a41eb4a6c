package history

import (
	"cmp"
	"regexp"
	"time"

	"salvage/internal/work"
)

// This file is the only one that knows what earlier releases left out of their records. Each rule fills in a field as
// this release would have written it, and leaves a record that has the field alone.

// inheritedWarning is how the first release began a warning that it repeated from an earlier commit of the draft.
var inheritedWarning = regexp.MustCompile(`^in the earlier commit ([0-9a-f]{7}): `)

// upgrade fills in what can be told from the record alone.
func (r *Record) upgrade() {
	r.ProviderFailed = r.ProviderFailed || r.Ending == work.ProviderError

	// An update was given no feedback. GitHub names whole seconds, and a comment in the run's first may be new.
	if !r.ListsPoints && !r.Updated {
		r.HeardBefore = r.Time.Add(-time.Duration(r.Seconds * float64(time.Second))).Truncate(time.Second)
	}
	r.ListsPoints = true

	// A rescue that was refused a route to its issue may have been on a fork's pull request.
	rescuedWithoutRoute := r.Commit != "" && r.BaseBranch == "" && r.Issue != 0
	if rescuedWithoutRoute && r.RunURL == "" && r.Upstream == "" {
		r.Untrusted = true
	}

	for i, warning := range r.Warnings {
		if match := inheritedWarning.FindStringSubmatch(warning.Detail); match != nil {
			r.Warnings[i].Commit = cmp.Or(warning.Commit, match[1])
		}
	}
}

// upgradeUpstreams fills in where each run's own changes begin, which takes the task's earlier records. A run that
// added to a draft inherits the draft's upstream. Any other began on its parent draft or its base.
func upgradeUpstreams(records []Record) {
	var drafted Record
	for i := range records {
		r := &records[i]
		inherited := ""
		samePull := r.Pull != 0 && r.Pull == drafted.Pull
		if samePull || r.Base == drafted.Commit {
			inherited = drafted.Upstream
		}
		r.Upstream = cmp.Or(r.Upstream, r.Merged, inherited, r.Parent.Head, r.Base)
		if r.Branch != "" {
			drafted = *r
		}
	}
}
