package cli

import (
	"io"
	"strings"
	"testing"
)

func TestSpellingsOfCleanVerify(t *testing.T) {
	for flag, want := range map[string]string{
		"": "", "--clean-verify": "true", "--clean-verify=auto": "auto", "--no-clean-verify": "false",
		"--clean-verify=false": "false", "--clean-verify=1": "true", "--clean-verify=0": "false", "--clean-verify=no": "no",
	} {
		line, _, done := parse(strings.Fields("run "+flag+" a.md"), io.Discard, io.Discard)
		if done || line.values["clean_verify"] != want || line.values["tasks"] != "a.md" {
			t.Errorf("%q gives %v, want %q", flag, line.values, want)
		}
	}
}
