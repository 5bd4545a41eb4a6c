package vault

import (
	"context"
	"errors"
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
	Text string
}

func (e *PushError) Error() string { return e.Text }

// Push applies the updates, each under a lease. It returns the refs that are now as asked, even with an error.
// Repeating a push is harmless: a ref that already has its new value counts as done.
func (v *Vault) Push(ctx context.Context, updates ...Update) (map[string]bool, error) {
	args := append([]string{"push", "--porcelain", "--no-verify"}, v.serve("receive-pack")...)
	var refspecs, work []string
	for _, u := range updates {
		args = append(args, "--force-with-lease="+u.Ref+":"+u.Old)
		refspecs = append(refspecs, u.New+":"+u.Ref)
		if _, isNote := v.notes.Load(u.New); u.New != "" && !isNote {
			work = append(work, u.Ref)
		}
	}
	c := call{args: append(append(args, "origin"), refspecs...)}
	if len(work) > 0 && !v.pushed.Load() {
		// Once the remote's branches have moved on, git knows none of its commits and would send every file and all history.
		c.config = [][2]string{{"push.negotiate", "true"}}
	}
	out, err := v.persist(ctx, c, "")
	done, failure := map[string]bool{}, &PushError{}
	for line := range strings.Lines(out) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		if len(fields) != 3 {
			continue
		}
		_, ref, _ := strings.Cut(fields[1], ":")
		if done[ref] = fields[0] != "!"; done[ref] {
			v.pushed.CompareAndSwap(false, slices.Contains(work, ref))
			continue
		}
		failure.Text += ref + " " + fields[2] + "\n"
		if strings.Contains(fields[2], "stale info") {
			failure.Moved = append(failure.Moved, ref)
		}
	}
	if refusal, ok := errors.AsType[*Error](err); ok {
		failure.Text = strings.TrimSpace(failure.Text + refusal.Stderr)
		return done, failure
	}
	return done, err
}

// CanPush asks the remote whether it would take a push from this credential, and changes nothing.
func (v *Vault) CanPush(ctx context.Context, commit, ref string) error {
	args := append(append([]string{"push", "--dry-run", "--no-verify", "--force"}, v.serve("receive-pack")...), "origin", commit+":"+ref)
	_, err := v.persist(ctx, call{args: args}, "")
	return err
}
