package preflight

import "testing"

func TestRefsInTheWay(t *testing.T) {
	type answer struct{ found, shared bool }
	for ref, want := range map[string]answer{
		"refs/heads/salvage": {true, true}, "refs/salvage": {true, true},
		"refs/heads/salvage/fix/x": {true, false}, "refs/heads/salvage/fix/x/y": {true, false},
		"refs/salvage/fix": {true, false}, "refs/salvage/fix/records": {true, false},
		"refs/heads/salvage/fix": {}, "refs/heads/salvage/fix-2/x": {}, "refs/heads/salvage-old": {},
		"refs/heads/x/salvage": {}, "refs/salvage/fix/1-1-1": {}, "refs/salvage/other": {},
	} {
		found, shared := refsInTheWay([]string{"refs/heads/main", ref}, "fix")
		if got := (answer{len(found) == 1, shared}); got != want {
			t.Errorf("%s: %+v, want %+v", ref, got, want)
		}
	}
}
