package render

import (
	"fmt"
	"strings"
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
