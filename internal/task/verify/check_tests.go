package verify

import (
	"context"

	"salvage/internal/text/spell"
)

// testsChanged names the existing tests and test configuration that the work edited or deleted.
func testsChanged(_ context.Context, v *verified) (string, error) {
	var details []string
	for _, hit := range v.changes.hits {
		details = append(details, hit.Detail)
	}
	detail := spell.Few(details)
	if withBaseTests := v.evidence.BaseTests; detail != "" && withBaseTests != nil {
		detail += "; with the base's versions the verdict is " + string(withBaseTests.Verdict)
	}
	return detail, nil
}
