package vault

import (
	"context"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
)

// deepen fetches some commits with more and more of their history, until that is enough or there is no more.
func (v *Vault) deepen(ctx context.Context, commits []string, enough func() bool) error {
	// Git takes the last depth for all of the history, so each round asks for every commit.
	for _, depth := range []int{50, 1000, math.MaxInt32} {
		args := []string{"--stdin", "origin"}
		if v.shallow() {
			args = append([]string{"--depth=" + strconv.Itoa(depth)}, args...)
		}
		if err := v.fetch(ctx, strings.Join(commits, "\n")+"\n", args...); err != nil || enough() || !v.shallow() {
			return err
		}
	}
	return nil
}

// isNotOurRef reports whether a remote has said that it lacks a commit.
func isNotOurRef(err error) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && strings.Contains(failure.Stderr, "not our ref")
}

// ForkPoints is FetchForkPoint for many pairs of commits, in a number of exchanges that does not grow with them.
// A pair that shares no commit is left out.
func (v *Vault) ForkPoints(ctx context.Context, pairs [][2]string) (map[[2]string]string, error) {
	forks, commits := map[[2]string]string{}, []string(nil)
	for _, pair := range pairs {
		commits = append(commits, pair[:]...)
	}
	if len(pairs) == 0 {
		return forks, nil
	}
	slices.Sort(commits)
	return forks, v.deepen(ctx, slices.Compact(commits), func() bool {
		pairs = slices.DeleteFunc(slices.Clone(pairs), func(pair [2]string) bool {
			fork := v.Read().ForkPoint(ctx, pair[0], pair[1])
			if fork != "" {
				forks[pair] = fork
			}
			return fork != ""
		})
		return len(pairs) == 0
	})
}
