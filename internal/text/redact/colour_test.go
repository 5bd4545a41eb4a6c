package redact

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestColourCodesInsideASecretDoNotHideIt(t *testing.T) {
	codes := rapid.SampledFrom([]string{
		"", "", "", "", "\x1b[01;31m\x1b[K", "\x1b[m\x1b[K", "\x1b[0m", "\x1b[38;2;255;0;0m", "\x1b[4:3m",
	})
	rapid.Check(t, func(t *rapid.T) {
		secret := rapid.SampledFrom([]string{token, "sixsix", `a"b\c[d'efgh`}).Draw(t, "secret")
		s, coloured := New(secret), secret[:1]
		for _, c := range secret[1:] {
			coloured += codes.Draw(t, "code") + string(c)
		}
		before := strings.Repeat(".", rapid.SampledFrom([]int{0, window - 20}).Draw(t, "far")+
			rapid.IntRange(0, 30).Draw(t, "near")) + codes.Draw(t, "before")
		text, want := before+coloured+" "+secret+"\n", before+"*** ***\n"
		if rapid.Bool().Draw(t, "in JSON") {
			text, want = jsonEscaped(text, false), jsonEscaped(want, false)
		}
		if whole, split := s.String(text), inPieces(t, s, text); whole != want || split != want {
			t.Fatalf("%q became %q at once and %q in pieces", text, whole, split)
		}
	})
}

func TestColouredTextIsNotHeldBackOrChanged(t *testing.T) {
	for _, text := range []string{
		"\x1b[32mok\x1b[0m [1] tok_\x1b[1m4fQ\x1b[0m\n",
		"tok_" + strings.Repeat("\x1b[0m", 100),
		"tok_\x1b[" + strings.Repeat("1", 200),
	} {
		var out strings.Builder
		if _, err := New(token).Writer(&out).Write([]byte(text)); err != nil || out.String() != text {
			t.Errorf("%q came out as %q (%v)", text, out.String(), err)
		}
	}
}
