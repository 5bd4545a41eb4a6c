package render

import (
	"fmt"
	"strings"

	"salvage/internal/text/spell"
	"salvage/internal/work"
)

// Carried says why work stands on another base than it began on.
func Carried(c work.Carry) string {
	const refused = "GitHub refused the workflow files of %.7s, where the work began, since %s has others now. "
	if c.Kind == work.OntoRewritten {
		text := fmt.Sprintf("A force-push took %.7s, where the work began, out of %s. The work was carried to its tip, %.7s",
			c.From, c.Branch, c.Tip)
		return text + strings.TrimSuffix(", with conflicts in "+spell.Few(c.Conflicts), ", with conflicts in ") + "."
	}
	if c.Branch == "" {
		return fmt.Sprintf(refused+"The work follows the commit %.7s, which takes those.",
			c.From, "the default branch", c.Onto)
	}
	text := fmt.Sprintf(refused, c.From, c.Branch)
	switch c.Kind {
	case work.OntoTip:
		return text + fmt.Sprintf("The work was carried to its tip, %.7s.", c.Tip)
	case work.OntoMerge:
		return text + fmt.Sprintf("Its tip, %.7s, was merged into the draft, and the work follows that merge.", c.Tip)
	}
	text += fmt.Sprintf("The work conflicts with its tip, %.7s", c.Tip)
	if len(c.Conflicts) > 0 {
		text += ", in " + spell.Few(c.Conflicts)
	}
	return text + fmt.Sprintf(", so it follows the commit %.7s, which takes only the workflow files from there.", c.Onto)
}
