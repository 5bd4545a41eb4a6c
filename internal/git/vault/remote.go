package vault

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"salvage/internal/machine/retry"
)

// Remote is where work goes: a repository on GitHub, or the path of the user's own.
type Remote struct {
	URL string
	// Token gives a credential that is valid now. It is nil for a local repository.
	Token func(context.Context) (string, error)
	// Retry is for git and for LFS.
	Retry retry.Policy
}

func (r Remote) header(ctx context.Context) (string, error) {
	token, err := r.Token(ctx)
	return "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte("x-access-token:"+token)), err
}

// runRemote runs a command with the credential.
func (v *Vault) runRemote(ctx context.Context, c call) (string, error) {
	if v.remote.Token != nil {
		header, err := v.remote.header(ctx)
		if err != nil {
			return "", err
		}
		c.config = append(c.config, [2]string{"http." + v.remote.URL + ".extraHeader", header})
	}
	return v.run(ctx, c)
}

// runLazy runs a command that, in a partial clone, may have to fetch a blob.
func (v *Vault) runLazy(ctx context.Context, c call) (string, error) {
	if v.source.Partial {
		return v.runRemote(ctx, c)
	}
	return v.run(ctx, c)
}

// serve is the option that names the program at the other end. The user's own repository runs no hook for Salvage,
// keeps its checked-out branch, and is accepted whoever owns it.
func (v *Vault) serve(program string) []string {
	if v.remote.Token != nil {
		return nil
	}
	const git = "git -c 'safe.directory=*' -c core.hooksPath=/dev/null -c core.fsmonitor=false " +
		"-c receive.autogc=false -c receive.denyCurrentBranch=refuse -c receive.denyNonFastForwards=false " +
		"-c uploadpack.allowAnySHA1InWant=true -c uploadpack.allowFilter=true"
	return []string{"--" + program + "=" + git + " " + program}
}

// retry repeats an exchange that failed for a passing reason. Each try gets a fresh token, in case the last expired.
func (v *Vault) retry(ctx context.Context, c call, input string) (out string, err error) {
	_ = retry.Do(ctx, v.remote.Retry, func() error {
		c.stdin = strings.NewReader(input)
		out, err = v.runRemote(ctx, c)
		if failure, ok := errors.AsType[*Error](err); ok {
			failure.Cause = findCause(v.remote.URL, failure.Stderr, refStatuses(out))
		}
		switch CauseOf(err) {
		case Unreachable:
			return err
		case Unauthorized:
			return retry.Brief(err)
		default:
			return retry.Final(err)
		}
	})
	return out, err
}

// RemoteRefs lists the remote's refs that match the patterns, each with its commit.
func (v *Vault) RemoteRefs(ctx context.Context, patterns ...string) (map[string]string, error) {
	args := append(append(append([]string{"ls-remote"}, v.serve("upload-pack")...), "origin"), patterns...)
	out, err := v.retry(ctx, call{args: args}, "")
	return parseRefs(out), err
}

func (v *Vault) fetch(ctx context.Context, input string, args ...string) error {
	options := []string{"fetch", "-q", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head"}
	_, err := v.retry(ctx, call{args: slices.Concat(options, v.serve("upload-pack"), args)}, input)
	return err
}

// Fetch gets the commit that a ref or a sha names on the remote. A shallow vault gets only that many generations of
// its history.
func (v *Vault) Fetch(ctx context.Context, name string, depth int) (string, error) {
	local := "refs/fetched/" + strconv.FormatInt(time.Now().UnixNano(), 36)
	args := []string{"origin", "+" + name + ":" + local}
	if v.shallow() || v.source.Head == "" {
		args = append([]string{"--depth=" + strconv.Itoa(depth)}, args...)
	}
	if err := v.fetch(ctx, "", args...); err != nil {
		return "", err
	}
	return v.line(ctx, call{args: []string{"rev-parse", "--verify", local + "^{commit}"}})
}

// EnsureCommit makes sure that the vault has a commit, which the remote keeps under the given ref or sha.
func (v *Vault) EnsureCommit(ctx context.Context, commit, name string, depth int) error {
	if v.Read().Resolve(ctx, fmt.Sprintf("%s~%d^{commit}", commit, depth-1)) != "" {
		return nil
	}
	if _, err := v.Fetch(ctx, name, depth); err != nil {
		return err
	}
	if v.Read().Resolve(ctx, commit+"^{commit}") == "" {
		return fmt.Errorf("%s no longer holds %s", name, commit)
	}
	return nil
}

// Messages reads the messages of commits that EmptyCommit made, in one exchange however many they are. It takes their
// refs on the remote, each with its commit, and gives the messages by ref.
func (v *Vault) Messages(ctx context.Context, refs map[string]string) (map[string]string, error) {
	if len(refs) == 0 {
		return nil, nil
	}
	// Asking by commit, with no ref to update, keeps the cost of each further note small.
	commits := strings.Join(slices.Collect(maps.Values(refs)), "\n") + "\n"
	if err := v.fetch(ctx, commits, "--stdin", "origin"); err != nil {
		return nil, err
	}
	args := []string{"log", "-z", "--no-walk=unsorted", "--format=%H%x00%B", "--stdin"}
	out, err := v.run(ctx, call{args: args, stdin: strings.NewReader(commits)})
	byCommit := map[string]string{}
	for fields := nulFields(out); len(fields) >= 2; fields = fields[2:] {
		byCommit[fields[0]] = fields[1]
	}
	notes := make(map[string]string, len(refs))
	for ref, commit := range refs {
		notes[ref] = byCommit[commit]
	}
	return notes, err
}

// FetchForkPoint fetches two commits with enough of their histories to find the newest commit that they share.
// It gives "" if they share none.
func (v *Vault) FetchForkPoint(ctx context.Context, a, b string) (string, error) {
	fork := ""
	err := v.deepen(ctx, v.Grounds(ctx, a, b), func() bool {
		fork = v.Read().ForkPoint(ctx, a, b)
		return fork != ""
	})
	if isNotOurRef(err) && v.Read().Resolve(ctx, a+"^{commit}") != "" && v.Read().Resolve(ctx, b+"^{commit}") != "" {
		return "", nil // one of them is only in the vault, so the remote has no more of its history
	}
	return fork, err
}

// FetchOnTop gets a commit that the remote has made on commits of the vault's. Unlike Fetch, it cuts no history short.
func (v *Vault) FetchOnTop(ctx context.Context, commit string) error {
	if strings.Trim(commit, "0123456789abcdef") != "" || len(commit) < 40 {
		return fmt.Errorf("%q is not the id of a commit", commit)
	}
	return v.fetch(ctx, "", "origin", commit)
}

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
