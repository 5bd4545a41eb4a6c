package config

import (
	"slices"
	"strings"
	"testing"
)

func TestNeeds(t *testing.T) {
	for matter, want := range map[string]string{
		"needs: a": "a", "Needs: a, b ,a": "a b", "dependsOn:\r\n  - a\r\n  - 7": "a 7", "needs: []": "", "needs:": "",
		"needs: [a]\ndepends_on: [a, b]": "a b", "dependencies: []\nneeds: a": "a", "dependencies: [APP-3]": "APP-3",
	} {
		if got := taskWith(t, nil, matter).Needs; !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%q needs %q, want %q", matter, got, want)
		}
	}
}

func TestPriorities(t *testing.T) {
	for text, want := range map[string]int{
		"": 0, "-3": -3, "'10'": 10, "critical": 2, "High": 1, "medium": 0, "LOW": -1, "lowest": -2,
		"P0": 2, "p1": 1, "P2": 0, "P3": -1, "P4": -2, "🔴 High": 1, "P1 (this week)": 1, "must-have": 1,
	} {
		if got := taskWith(t, nil, "priority: "+text).Priority; got != want {
			t.Errorf("%q is the priority %d, want %d", text, got, want)
		}
	}
}
