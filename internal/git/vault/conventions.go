package vault

import (
	"context"
	"regexp"
	"slices"
)

// RecentSubjects lists those of a commit and the ones before it, newest first, as far as the vault has them.
func (r Reader) RecentSubjects(ctx context.Context, tip string) []string {
	out, _ := r.run(ctx, "log", "-z", "--format=%s", "--no-merges", "--max-count=15", tip, "--")
	return nulFields(out)
}

var templateName = regexp.MustCompile(`(?i)^(\.github/|docs/)?pull_request_template(\.md|\.txt)?$`)

// PullTemplate returns the start of the template that GitHub fills a new pull request with, or "".
func (r Reader) PullTemplate(ctx context.Context, commit string) string {
	const longest = 16_000
	out, _ := r.run(ctx, "ls-tree", "-z", "--name-only", commit, "--", ".", ".github/", "docs/")
	// GitHub looks in .github first and in docs last.
	for _, folder := range []string{".github/", "", "docs/"} {
		for name := range slices.Values(nulFields(out)) {
			if found := templateName.FindStringSubmatch(name); found == nil || found[1] != folder {
				continue
			}
			if text, err := r.FileStart(ctx, commit, name, longest); err == nil {
				return string(text)
			}
		}
	}
	return ""
}
