package table

import "testing"

func TestAPatternJoinsItsAlternativesAndParts(t *testing.T) {
	got := Of[struct{ Words, Line Pattern }]([]byte("words: &w [one, two]\nline: {all: ['(?i)^', [*w, three], '!$']}"))()
	for text, want := range map[string]bool{"ONE!": true, "three!": true, "two": false, "a two!": false, "!": false} {
		if got.Line.MatchString(text) != want {
			t.Errorf("%s matches %q: %t", got.Line, text, !want)
		}
	}
}
