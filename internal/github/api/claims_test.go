package api_test

import (
	"maps"
	"slices"
	"testing"

	"salvage/internal/testkit/hub"
)

func TestClaimsAreWhatOpenPullRequestsSayTheyClose(t *testing.T) {
	h, c := start(t)
	for _, pull := range []hub.Pull{
		{Body: "Closes #101, FIXED: #102\r\nresolves " + hub.Repo + "#103"},
		{Title: "Fix #104", Body: "fixes " + h.RepoURL + "/issues/105", Fork: true},
		{Body: "Like #201. Prefix #202. Fixes other/repo#203, fixes #204x, `closes #205`"},
		{Body: "<!-- e.g.\nFixes #206 -->\n```\ncloses #207\n```"},
		{Body: "Closes #208", Closed: true},
	} {
		pull.Head = "patch"
		h.AddPull(pull, nil)
	}
	claims, err := c.Claims(t.Context())
	check(t, err)
	equal(t, "issues", slices.Sorted(maps.Keys(claims)), []int{101, 102, 103, 104, 105})
}
