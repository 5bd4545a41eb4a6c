package publish

import (
	"strings"
	"testing"

	"salvage/internal/vault"
)

func TestEachRefusedPushHasItsRemedy(t *testing.T) {
	for said, remedy := range map[string]string{
		"refusing to allow a GitHub App to create or update workflow `x.yml` without `workflows` permission": "Workflows permission",
		"GH013: Repository rule violations found\nGITHUB PUSH PROTECTION\nPush cannot contain secrets":       "Push protection",
		"GH013: Repository rule violations found\nCommits must have verified signatures":                     "signed commits",
		"GH006: Protected branch update failed":                                                              "branch protection",
		"cannot lock ref 'refs/heads/salvage/fix': 'refs/heads/salvage' exists":                              "is in the way",
		"The requested URL returned error: 502":                                                              "could not be reached",
		"Authentication failed":                                                                              "has expired",
		"The requested URL returned error: 403":                                                              "contents: write",
	} {
		if got := PushRemedy(&vault.PushError{Text: said}); !strings.Contains(got, remedy) {
			t.Errorf("%q gets the remedy %q, want one with %q", said, got, remedy)
		}
	}
}
