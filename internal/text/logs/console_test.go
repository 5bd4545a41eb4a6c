package logs

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"salvage/internal/text/redact"
)

const secret = "tok_4fQz81LmXw0pRb7YhN2c"

func newConsole(o Options) (*Console, *bytes.Buffer) {
	var out bytes.Buffer
	return NewConsole(&out, redact.New(secret), o), &out
}

func TestConsole(t *testing.T) {
	for o, want := range map[Options]string{
		{Runner: true}: "::add-mask::new%25secret\n::group::one two\nsalvage: got ***\n  : :x\n" +
			"::endgroup::\n::group::next\n" +
			"::warning::5%25%0Amore\n::error::no\n::endgroup::\ngreen\n",
		{}: "== one two\nsalvage: got ***\n  : :x\n== next\nwarning: 5%\n  more\nerror: no\ngreen\n",
		{Colour: true}: "\x1b[1m== one two\x1b[0m\n\x1b[36msalvage:\x1b[0m got ***\n  : :x\n\x1b[1m== next\x1b[0m\n" +
			"\x1b[33mwarning:\x1b[0m 5%\n  more\n\x1b[31merror:\x1b[0m no\n\x1b[1;32mgreen\x1b[0m\n",
	} {
		c, out := newConsole(o)
		c.Mask("new%secret")
		first := c.Group("one\ntwo")
		c.Say("got %s", "new%secret\r::x")
		second := c.Group("next")
		first()
		c.Warn("%s", "5%\nmore")
		c.Error("no")
		second()
		second()
		c.Print("\x1b[1;32mgreen\x1b[0m\n")
		if diff := cmp.Diff(want, out.String()); diff != "" {
			t.Errorf("%+v: %s", o, diff)
		}
	}
}

// commands reads a log as a runner does, and returns the names of the workflow commands in it.
func commands(log string) []string {
	var found []string
	for _, line := range regexp.MustCompile("\r\n|\r|\n").Split(log, -1) {
		if rest, ok := strings.CutPrefix(strings.TrimLeftFunc(line, unicode.IsSpace), "::"); ok {
			name, _, _ := strings.Cut(rest, "::")
			found = append(found, name)
		}
		if strings.Contains(line, "##[") {
			found = append(found, "##[")
		}
	}
	return found
}

func TestUntrustedTextStaysText(t *testing.T) {
	hostile := rapid.SliceOf(rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{
		"::", ":", "::error::x", "##[", "#", "[", "##[set-output name=verdict]green", "\r", "\n", " ", "\t", "\u00a0",
		"\u0085", "\u200b", "\x00", "\xff", "\xc2", "\x9b", "\x1b", "\x1b[31m", "\x1b[2J", "\x1b]0;title\a", "%0A",
		secret, secret[:9] + "\x1b[1m" + secret[9:], secret[:9], secret[9:],
	})))
	rapid.Check(t, func(t *rapid.T) {
		pieces := hostile.Draw(t, "pieces")
		text, o := strings.Join(pieces, ""), Options{Runner: true, Colour: rapid.Bool().Draw(t, "colour")}
		c, out := newConsole(o)
		end := c.Group(text)
		c.Say("%s", text)
		c.Print(text)
		c.Warn("%s", text)
		c.Error("%s", text)
		relay := c.Relay()
		for _, piece := range pieces {
			fmt.Fprint(relay, piece)
		}
		relay.Close()
		end()

		log := out.String()
		if o.Colour {
			log = colours.ReplaceAllString(log, "")
		}
		if diff := cmp.Diff([]string{"group", "warning", "error", "endgroup"}, commands(log)); diff != "" {
			t.Fatalf("%s in %q", diff, log)
		}
		control := strings.ContainsFunc(log, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' })
		if control || !utf8.ValidString(log) || strings.Contains(log, secret) {
			t.Fatalf("unsafe log %q", log)
		}
	})
}

func TestRelayLines(t *testing.T) {
	c, out := newConsole(Options{})
	relay := c.Relay()
	fmt.Fprint(relay, "one\r")
	fmt.Fprint(relay, "\n\n\r1%\r2%\n", strings.Repeat(".", longestLine-5), secret, strings.Repeat(".", 9000), "\nend")
	relay.Close()
	want := "  | one\n  | \n  | 1%\n  | 2%\n  | " + strings.Repeat(".", longestLine-5) + "***..… [line cut]\n  | end\n"
	if diff := cmp.Diff(want, out.String()); diff != "" {
		t.Error(diff)
	}
}

func TestRelayIsCappedButNeverGoesDark(t *testing.T) {
	c, out := newConsole(Options{})
	now := time.Now()
	relay := c.relay(func() time.Time { return now })
	fmt.Fprint(relay, strings.Repeat("flood\n", 2<<20))
	if out.Len() > relayBurst || !strings.HasSuffix(out.String(), "the live log is capped]\n") {
		t.Fatalf("%d bytes, ending %q", out.Len(), out.Bytes()[out.Len()-60:])
	}
	out.Reset()
	now = now.Add(10 * time.Second)
	fmt.Fprintln(relay, "later")
	if !regexp.MustCompile(`^  \[\d{8} bytes of output not shown]\n  \| later\n$`).Match(out.Bytes()) {
		t.Errorf("after a pause: %q", out)
	}
}
