package verify

import (
	"context"

	"salvage/internal/text/spell"
)

// ignoredFiles names the ignored files of the agent's that may have helped the gates.
func ignoredFiles(_ context.Context, v *verified) (string, error) {
	if v.confirmedFresh() {
		return "", nil
	}
	return spell.Few(v.Ignored), nil
}
