package render

import (
	"fmt"
	"strings"
	"time"
)

// Cleaning is what `salvage clean` prints.
func Cleaning(root string, folders []Cleaned, days int, dryRun bool) string {
	var out strings.Builder
	verb, removed, recent, freed := "Removed", 0, 0, int64(0)
	if dryRun {
		verb = "Would remove"
	}
	for _, f := range folders {
		switch f.Kept {
		case "":
			removed, freed = removed+1, freed+f.Bytes
			fmt.Fprintf(&out, "%s %s (%s).\n", verb, f.Path, byteSize(f.Bytes))
		case KeptRecent:
			recent++
		default:
			fmt.Fprintf(&out, "Kept %s (%s): %s.\n", f.Path, byteSize(f.Bytes), Say("kept", f.Kept, f))
		}
	}
	fmt.Fprintf(&out, "%s %s of %d in %s, %s.\n", verb, count(removed, "folder"), len(folders), root, byteSize(freed))
	if recent > 0 {
		fmt.Fprintf(&out, "Kept %s of the last %s, for `salvage show`; --days 0 removes those too.\n",
			count(recent, "folder"), count(days, "day"))
	}
	return out.String()
}

// Cleaned is what `salvage clean` did with the folder of one run.
type Cleaned struct {
	Path    string    `json:"path"`
	Run     string    `json:"run"`
	Changed time.Time `json:"changed"`
	Bytes   int64     `json:"bytes"`
	// Kept is the code of why it stays, or empty.
	Kept  string `json:"kept"`
	Error string `json:"error,omitempty"`
}

// Why a folder stays, besides the holds of package rundir.
const (
	KeptRecent = "recent"
	KeptFailed = "failed"
)
