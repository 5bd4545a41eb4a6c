package publish

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"time"

	"salvage/internal/history"
	"salvage/internal/vault"
	"salvage/internal/work"
)

// Preserve pushes a commit to one of this run's refs, together with a record of the task as the report has it.
// If the remote refuses some of the commit's files, it lists them.
func (p *Publisher) Preserve(ctx context.Context, r work.Report, label, commit string) (ref string, refused []work.LeftOut, err error) {
	err = p.pushOwn(ctx, func() (map[string]string, error) {
		ref = history.WorkRef(r.Task.Name, p.target.Run, label)
		if r.Work.Commit == commit {
			r.Ref = ref
		}
		refs, err := p.record(ctx, r)
		refs[ref] = commit
		return refs, err
	})
	if p.pushed[ref] == commit {
		return ref, nil, nil
	}
	return "", p.refusedFiles(ctx, err, r.Base, commit), err
}

// record makes the commit of a report's record, and gives it by its ref.
func (p *Publisher) record(ctx context.Context, r work.Report) (map[string]string, error) {
	r.BaseBranch = p.target.BaseBranch
	if r.Delivery.Issue == 0 {
		r.Delivery.Issue = p.target.OwnIssue
	}
	commit, err := p.Vault.EmptyCommit(ctx, history.NewRecord(r, p.target.Run, time.Now()).Message())
	return map[string]string{history.RecordRef(r.Task.Name, p.target.Run): commit}, err
}

// push moves refs, and after a failure looks where they are. A push whose answer was lost may have taken effect, and
// one that lost a close race is refused in words that do not say so.
func (p *Publisher) push(ctx context.Context, updates ...vault.Update) (map[string]bool, error) {
	done, err := p.Vault.Push(ctx, updates...)
	failure, ok := errors.AsType[*vault.PushError](err)
	if !ok || len(failure.Moved) > 0 {
		return done, err
	}
	refs := make([]string, len(updates))
	for i, update := range updates {
		refs[i] = update.Ref
	}
	now, lookErr := p.Vault.RemoteRefs(ctx, refs...)
	if lookErr != nil {
		return done, err
	}
	err = nil
	for _, update := range updates {
		if done[update.Ref] = now[update.Ref] == update.New; done[update.Ref] {
			continue
		}
		if err = failure; now[update.Ref] != update.Old {
			failure.Moved = append(failure.Moved, update.Ref)
		}
	}
	return done, err
}

// pushOwn pushes refs that bear this run's name. One that is not where this process left it was moved either by
// this run itself, in a push whose answer was lost, or by another run of the same name, which then keeps the name.
func (p *Publisher) pushOwn(ctx context.Context, refs func() (map[string]string, error)) error {
	for tries := 1; ; tries++ {
		wanted, err := refs()
		if err != nil {
			return err
		}
		var updates []vault.Update
		for ref, commit := range wanted {
			updates = append(updates, vault.Update{Ref: ref, Old: p.pushed[ref], New: commit})
		}
		done, err := p.push(ctx, updates...)
		for ref, commit := range wanted {
			if done[ref] {
				p.pushed[ref] = commit
			}
		}
		failure, ok := errors.AsType[*vault.PushError](err)
		if !ok || len(failure.Moved) == 0 || tries == 3 {
			return err
		}
		now, lookErr := p.Vault.RemoteRefs(ctx, failure.Moved...)
		if lookErr != nil {
			return err
		}
		for _, ref := range failure.Moved {
			p.pushed[ref] = now[ref]
		}
		if slices.ContainsFunc(failure.Moved, func(ref string) bool {
			return now[ref] != "" && p.Vault.Read().Resolve(ctx, now[ref]+"^{commit}") == ""
		}) {
			p.target.Run += "." + strings.ToLower(rand.Text()[:4])
		}
	}
}
