package redact

import (
	"os/exec"
	"strings"
	"testing"
)

func TestWhatRealToolsPrintIsMasked(t *testing.T) {
	for _, script := range []string{
		`set -x; : "$S"`, `set -x; V="a $S b"`, `export -p`, `set`, `echo "${S@Q}"`,
		`echo "$S" | grep --color=always q7`, `echo "$S" | grep --color=always "[A-Z0-9]"`,
	} {
		for _, secret := range []string{"Zq7'Xw9", `'Zq7 $"\Xw9'`, "Zq7`é'Xw9", "Zq7\t'Xw9"} {
			for _, locale := range []string{"C", "C.UTF-8"} {
				cmd := exec.CommandContext(t.Context(), "bash", "--norc", "-c", script)
				cmd.Env = []string{"PATH=/usr/bin:/bin", "LC_ALL=" + locale, "S=" + secret}
				out, err := cmd.CombinedOutput()
				if err != nil && strings.Contains(string(out), "bad substitution") {
					continue // The bash of macOS has no @Q.
				}
				for _, text := range []string{string(out), jsonEscaped(string(out), false)} {
					if got := New(secret).String(text); strings.Contains(got, "Xw9") || !strings.Contains(got, Mask) {
						t.Errorf("%s with %q in %s: %q became %q (%v)", script, secret, locale, text, got, err)
					}
				}
			}
		}
	}
}
