package vault

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// History is a part of a repository's history, by commit.
type History map[string]Commit

// Commit is one commit of a History.
type Commit struct {
	Parents []string
	Time    time.Time
}

// longestHistory bounds a History. The newest commits come first.
const longestHistory = 100_000

// History gives the commits that lead to some tips and to none of the known commits.
// It passes over those that are missing.
func (r Reader) History(ctx context.Context, tips, known []string) (History, error) {
	input := strings.Join(append([]string{strings.Join(tips, "\n")}, known...), "\n^") + "\n"
	args := []string{
		"rev-list", "--parents", "--timestamp", "--max-count=" + strconv.Itoa(longestHistory), "--ignore-missing", "--stdin",
	}
	env := append([]string{"GIT_ALLOW_PROTOCOL="}, r.env...)
	out, err := r.vault.run(ctx, call{args: args, env: env, limit: r.limit, stdin: strings.NewReader(input)})
	history := History{}
	for line := range strings.Lines(out) {
		if fields := strings.Fields(line); len(fields) > 1 {
			seconds, _ := strconv.ParseInt(fields[0], 10, 64) // git prints nothing but digits here
			history[fields[1]] = Commit{Parents: fields[2:], Time: time.Unix(seconds, 0)}
		}
	}
	return history, err
}

// Before gives the commits that some tips build on: their ancestors in the history, and those at its edge.
func (h History) Before(tips ...string) map[string]bool {
	before := map[string]bool{}
	for queue := slices.Clone(tips); len(queue) > 0; queue = queue[1:] {
		for _, parent := range h[queue[0]].Parents {
			if !before[parent] {
				before[parent], queue = true, append(queue, parent)
			}
		}
	}
	return before
}

// Start follows a tip's first parents out of the history. It gives "" if they end inside it.
func (h History) Start(tip string) string {
	for range len(h) + 1 {
		commit, inside := h[tip]
		if !inside {
			return tip
		} else if len(commit.Parents) == 0 {
			break
		}
		tip = commit.Parents[0]
	}
	return ""
}

// Dated is a commit with the second in which it was committed.
type Dated struct {
	Commit string
	Time   int64
}

// Marked lists the commits after one and up to a tip that carry a task's trailer, newest first. The trailer may be
// indented, as `git merge --squash` leaves it.
func (r Reader) Marked(ctx context.Context, slug, after, tip string) ([]Dated, error) {
	line := "^[[:space:]]*Salvage-Task:[[:space:]]*" + regexp.QuoteMeta(slug) + "[[:space:]]*$"
	return r.dated(ctx, after, tip, "--extended-regexp", "--grep="+line)
}

// Line lists a tip and its first parents, as far as they come after a commit.
func (r Reader) Line(ctx context.Context, after, tip string) ([]Dated, error) {
	return r.dated(ctx, after, tip, "--first-parent")
}

// Touching lists the commits of Line that change one of some paths.
func (r Reader) Touching(ctx context.Context, after, tip string, paths []string) ([]Dated, error) {
	args := []string{"--first-parent", "--"}
	for _, path := range paths {
		args = append(args, ":(literal)"+path)
	}
	return r.dated(ctx, after, tip, args...)
}

func (r Reader) dated(ctx context.Context, after, tip string, filter ...string) (all []Dated, err error) {
	args := []string{"rev-list", "--timestamp", "--max-count=50", "--ignore-missing", tip, "^" + after}
	out, err := r.run(ctx, append(args, filter...)...)
	for line := range strings.Lines(out) {
		seconds, commit, _ := strings.Cut(strings.TrimSpace(line), " ")
		time, _ := strconv.ParseInt(seconds, 10, 64) // git prints nothing but digits here
		all = append(all, Dated{commit, time})
	}
	return all, err
}

// Subjects lists the subjects of the commits that a tip has beyond some others, oldest first.
func (r Reader) Subjects(ctx context.Context, tip string, beyond ...string) ([]string, error) {
	args := []string{"log", "-z", "--format=%s", "--reverse", "--no-merges", "--max-count=50", tip, "--not"}
	out, err := r.run(ctx, slices.Concat(args, beyond, []string{"--"})...)
	return nulFields(out), err
}

// IsAncestor reports whether one commit is in the history of another, as far as the vault has it.
func (r Reader) IsAncestor(ctx context.Context, older, newer string) bool {
	_, err := r.run(ctx, "merge-base", "--is-ancestor", older, newer)
	return err == nil
}

// ForkPoint is the newest commit that one commit shares with any of some others, or "" if the vault has none.
func (r Reader) ForkPoint(ctx context.Context, commit string, others ...string) string {
	out, _ := r.run(ctx, append([]string{"merge-base", commit}, others...)...)
	return strings.TrimSpace(out)
}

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
