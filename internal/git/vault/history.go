package vault

import (
	"context"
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
	out, err := r.vault.run(ctx, call{args: args, env: env, stdin: strings.NewReader(input)})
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
