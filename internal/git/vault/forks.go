package vault

import (
	"context"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// ForkPoints is FetchForkPoint for many pairs of commits, in a number of exchanges that does not grow with them.
// A pair that shares no commit is left out.
func (v *Vault) ForkPoints(ctx context.Context, pairs [][2]string) (map[[2]string]string, error) {
	forks := map[[2]string]string{}
	for _, depth := range []int{50, 1000, math.MaxInt32} {
		// Git takes the last depth for all of the history, so each round asks for every commit.
		commits := map[string]bool{}
		for _, pair := range pairs {
			commits[pair[0]], commits[pair[1]] = true, true
		}
		if len(commits) == 0 {
			break
		}
		args := []string{"--stdin", "origin"}
		if v.shallow() {
			args = append([]string{"--depth=" + strconv.Itoa(depth)}, args...)
		}
		if err := v.fetch(ctx, strings.Join(slices.Sorted(maps.Keys(commits)), "\n")+"\n", args...); err != nil {
			return nil, err
		}
		all := true
		for _, pair := range pairs {
			if pair[0] == pair[1] {
				forks[pair] = pair[0]
			} else if forks[pair] != "" {
				continue
			} else if fork := v.Read().ForkPoint(ctx, pair[0], pair[1]); fork != "" {
				forks[pair] = fork
			} else {
				all = false
			}
		}
		if all || !v.shallow() {
			break
		}
	}
	return forks, nil
}
