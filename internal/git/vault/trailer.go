package vault

import (
	"context"
	"io"
	"regexp"
	"strconv"
	"strings"
)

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

// WritePatch writes the difference between two commits as `git diff` does.
func (r Reader) WritePatch(ctx context.Context, from, to string, w io.Writer) error {
	args := []string{"diff-tree", "-r", "--patch", "--find-renames", from, to}
	config := [][2]string{{"core.quotePath", "false"}}
	_, err := r.vault.runLazy(ctx, call{args: args, env: r.env, stdout: w, config: config})
	return err
}

// AddedLines returns the lines that one commit or tree adds to another, in some paths or else in all.
func (r Reader) AddedLines(ctx context.Context, from, to string, paths ...string) (string, error) {
	args := []string{"--literal-pathspecs", "diff-tree", "-r", "-U0", "--output-indicator-new=>", from, to, "--"}
	out, err := r.run(ctx, append(args, paths...)...)
	var added strings.Builder
	for line := range strings.Lines(out) {
		if line[0] == '>' {
			added.WriteString(line[1:])
		}
	}
	return added.String(), err
}
