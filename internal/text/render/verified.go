package render

import (
	"cmp"
	"fmt"
	"strings"

	"salvage/internal/text/spell"
	"salvage/internal/work"
)

// Verified lists, as plain text, each piece of kept work with the verdict that a report gave it.
func Verified(reports []work.Report, links work.RunLinks) string {
	if len(reports) == 0 {
		return "No kept work awaits a decision.\n"
	}
	var out strings.Builder
	green := 0
	for _, r := range reports {
		fmt.Fprintf(&out, "%s: %s at %.7s, %s\n", Plain(r.Task.Name), r.Verdict, r.Work.Commit, ChangeTotals(r.Work.Changes))
		if proof := r.Evidence.Proof; proof.Kind != "" {
			by := strings.TrimSuffix(", by "+Plain(spell.Few(proof.By)), ", by ")
			fmt.Fprintf(&out, "  Proof: %s%s\n", ProofWord(proof, r.Warnings), by)
		}
		fmt.Fprintf(&out, "  Its run: %s\n", Plain(r.Reason))
		fmt.Fprintf(&out, "  Kept in: %s\n", cmp.Or(r.Delivery.PullURL, r.Ref))
		if r.Delivery.Branch == "" && r.Ref != "" && !links.Local() {
			fmt.Fprintf(&out, "  To fetch it: %s\n", FetchCommand(r.Ref, r.Work.Commit))
		}
		if r.Evidence.Detail != "" {
			fmt.Fprintf(&out, "  Note: %s\n", Plain(r.Evidence.Detail))
		}
		if r.Verdict == work.NotVerifiable {
			fmt.Fprintln(&out, "  Note: there are no gates; give the ones that the run had with verify, and its setup")
		}
		for _, gate := range r.Evidence.Gates {
			fmt.Fprintf(&out, "  Gate %s (exit code %d, %.1fs): %s\n",
				gate.Status, gate.ExitCode, gate.Seconds, Plain(gate.Command))
			if lines := strings.Split(strings.TrimSpace(gate.Tail), "\n"); lines[0] != "" {
				fmt.Fprintf(&out, "    | %s\n", strings.Join(lines[max(0, len(lines)-3):], "\n    | "))
			}
		}
		for _, warning := range r.Warnings {
			fmt.Fprintf(&out, "  Warning %s: %s\n", warning.Kind, Plain(warning.Detail))
		}
		if r.Verdict == work.Green {
			green++
		}
		out.WriteString("\n")
	}
	return out.String() + fmt.Sprintf("%d of %d green. Nothing was merged or pushed.\n", green, len(reports))
}

// VerifiedForSummary gives the text of Verified for a job summary.
func VerifiedForSummary(text string) string {
	return "## What the gates say now\n\n" + Block(clip(text, summaryLimit/2)) + "\n"
}
