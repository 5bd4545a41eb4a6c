package vault

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
)

// Update moves a ref on the remote, provided that it is still where it was seen.
type Update struct {
	Ref string
	// Old is empty for a ref that must not exist yet, and New for one to delete.
	Old, New string
}

// PushError is a push that did not move all of its refs.
type PushError struct {
	// Moved lists the refs that somebody else moved first.
	Moved []string
	// Text is what the remote and git said.
	Text  string
	Cause Cause
	// Paths lists the files whose LFS objects were refused.
	Paths []string
}

func (e *PushError) Error() string { return e.Text }

// Push applies the updates, each under a lease. It returns the refs that are now as asked, even with an error.
// Repeating a push is harmless: a ref that already has its new value counts as done. LFS objects go first.
func (v *Vault) Push(ctx context.Context, updates ...Update) (map[string]bool, error) {
	var work, rest []Update
	for _, u := range updates {
		if parent, made := v.parents.Load(u.New); u.New == "" || made && parent == "" {
			rest = append(rest, u)
		} else {
			work = append(work, u)
		}
	}
	for _, u := range work {
		if err := v.LFS().upload(ctx, u.New); err != nil {
			return map[string]bool{}, err
		}
	}
	if len(work) == 0 {
		return v.push(ctx, updates, nil)
	}
	// Git leaves out of a push only what it finds under the remote's refs. Once those have moved on it would send every
	// file and all history, unless it negotiates. That fails if one of the commits has no parent, so notes go afterwards.
	var config [][2]string
	if v.pushed.Load() || v.onBranchOfRemote(ctx, work[0].New) {
		work, rest = updates, nil
	} else {
		config = [][2]string{{"push.negotiate", "true"}}
	}
	done, err := v.push(ctx, work, config)
	if err != nil {
		return done, err
	}
	if v.pushed.Store(true); len(rest) == 0 {
		return done, nil
	}
	more, err := v.push(ctx, rest, nil)
	maps.Copy(done, more)
	return done, err
}

// onBranchOfRemote reports whether a commit's parent is known to be the head of one of the remote's branches.
func (v *Vault) onBranchOfRemote(ctx context.Context, commit string) bool {
	parent, made := v.parents.Load(commit)
	return made && slices.Contains(slices.Collect(maps.Values(v.heads(ctx))), parent.(string))
}

// heads returns the remote's branches by their refs. Unlike RemoteRefs it asks once, so that an outage does not delay
// the bundle, and has the remote leave out all other refs.
func (v *Vault) heads(ctx context.Context) map[string]string {
	args := append(append([]string{"ls-remote", "--heads"}, v.serve("upload-pack")...), "origin")
	out, _ := v.runRemote(ctx, call{args: args}) // the push that follows tries again, and reports
	return parseRefs(out)
}

// parseRefs reads the output of ls-remote.
func parseRefs(out string) map[string]string {
	refs := map[string]string{}
	for line := range strings.Lines(out) {
		sha, ref, _ := strings.Cut(strings.TrimSpace(line), "\t")
		refs[ref] = sha
	}
	return refs
}

func (v *Vault) push(ctx context.Context, updates []Update, config [][2]string) (map[string]bool, error) {
	args := append([]string{"push", "--porcelain", "--no-verify"}, v.serve("receive-pack")...)
	var refspecs []string
	for _, u := range updates {
		args = append(args, "--force-with-lease="+u.Ref+":"+u.Old)
		refspecs = append(refspecs, u.New+":"+u.Ref)
	}
	out, err := v.retry(ctx, call{args: append(append(args, "origin"), refspecs...), config: config}, "")
	done, failure := map[string]bool{}, &PushError{}
	for _, status := range refStatuses(out) {
		done[status.ref] = status.done
		if !status.done {
			failure.Text += status.ref + " " + status.summary + "\n"
		}
		if status.summary == "[rejected] (stale info)" {
			failure.Moved = append(failure.Moved, status.ref)
		}
	}
	if refusal, ok := errors.AsType[*Error](err); ok {
		failure.Text, failure.Cause = strings.TrimSpace(failure.Text+refusal.Stderr), refusal.Cause
		return done, failure
	}
	return done, err
}

// refStatus is a line of `git push --porcelain`.
type refStatus struct {
	ref, summary string
	done         bool
}

func refStatuses(out string) (statuses []refStatus) {
	for line := range strings.Lines(out) {
		if fields := strings.SplitN(strings.TrimSuffix(line, "\n"), "\t", 3); len(fields) == 3 {
			_, ref, _ := strings.Cut(fields[1], ":")
			statuses = append(statuses, refStatus{ref: ref, summary: fields[2], done: fields[0] != "!"})
		}
	}
	return statuses
}

// CanPush asks the remote whether it would take a push from this credential, and changes nothing.
func (v *Vault) CanPush(ctx context.Context, commit, ref string) error {
	args := append([]string{"push", "--dry-run", "--no-verify", "--force"}, v.serve("receive-pack")...)
	_, err := v.retry(ctx, call{args: append(args, "origin", commit+":"+ref)}, "")
	return err
}
