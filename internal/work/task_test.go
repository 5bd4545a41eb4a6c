package work

import (
	"flag"
	"os/exec"
	"regexp"
	"testing"

	"pgregory.net/rapid"
)

// Set before the flags are parsed, so that -rapid.seed can still try others.
func init() { _ = flag.Set("rapid.seed", "1") }

func TestAPlainNameIsItsOwnSlug(t *testing.T) {
	for _, name := range []string{"fix-parser", "issue-12", "v1.2_Notes"} {
		if slug := Slug(name); slug != name {
			t.Errorf("Slug(%q) = %q", name, slug)
		}
	}
}

func TestAnyNameGivesASafeRefOfItsOwn(t *testing.T) {
	safe := regexp.MustCompile(`^\w[\w.-]{0,79}$`)
	names := rapid.OneOf(rapid.String(), rapid.StringMatching(`([ab./@{ ~$-]|\.lock){0,90}`))
	rapid.Check(t, func(t *rapid.T) {
		name, other := names.Draw(t, "name"), names.Draw(t, "other")
		slug := Slug(name)
		check := exec.Command("git", "check-ref-format", "refs/heads/"+Task{Name: name}.Branch())
		check.Env = []string{}
		if check.Run() != nil || !safe.MatchString(slug) || Slug(slug) != slug {
			t.Fatalf("Slug(%q) = %q", name, slug)
		}
		if Hash(name) != Hash(other) && slug == Slug(other) {
			t.Fatalf("%q and %q share %q", name, other, slug)
		}
	})
}
