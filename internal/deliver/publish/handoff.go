package publish

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"time"

	"salvage/internal/backlog/history"
	"salvage/internal/deliver/handoff"
	"salvage/internal/text/logs"
	"salvage/internal/text/redact"
	"salvage/internal/work"
)

// Handoff delivers one task to a job that may write. Nothing is pushed, so it takes the place of the whole Publisher
// where the other destinations take only that of GitHub's API.
type Handoff struct {
	*Publisher
	Outbox *handoff.Outbox
	// EventCommit is one that the remote has.
	EventCommit string
}

// newestLabel is that of work which a report names before it has a ref of its own.
const newestLabel = "0-newest"

// MayBackUp says no once the run's artifacts grow scarce.
func (h Handoff) MayBackUp() bool { return h.Outbox.Courier.MayBackUp(time.Now()) }

// Preserve adds a commit to the task's parcel, under the ref that the other job will give it.
func (h Handoff) Preserve(ctx context.Context, r work.Report, label, base, commit string) Preserved {
	if h.lostBase(ctx, r, base) {
		return h.carryFirst()
	}
	ref := history.WorkRef(r.Task.Name, h.target.Run, label)
	if r.Work.Commit == commit {
		r.Ref = ref
	}
	if err := h.put(ctx, r, handoff.Piece{Label: label, Commit: commit}); err != nil {
		return Preserved{Problem: h.problem(err), Err: err}
	}
	return Preserved{Ref: ref}
}

// Bundle also puts the bundle into the handoff's folder, if it could not be uploaded.
func (h Handoff) Bundle(ctx context.Context, r work.Report, label, commit string) (work.Delivery, bool) {
	d, uploaded := h.Publisher.Bundle(ctx, r, label, commit)
	if uploaded || !d.InBundle(commit) {
		return d, uploaded
	}
	if err := h.Outbox.KeepFile(h.bundleFile(r.Task)); err != nil {
		d = d.With(h.problem(err))
	}
	return d, false
}

// Publish only says where the work is to go, so that the run's next task can build on it.
func (h Handoff) Publish(ctx context.Context, r work.Report) (work.Delivery, Refusal) {
	if h.target.PublishBlocker != "" {
		return h.Publisher.Publish(ctx, r)
	}
	d := r.Delivery
	d.Branch, d.Pull, d.HandedOff = r.Task.Branch(), h.target.Draft, true
	h.Vault.Promise(d.Branch, r.Work.Commit)
	return d, Refusal{}
}

// Delivered finds no draft of this job's.
func (Handoff) Delivered(_ context.Context, r work.Report) (work.Delivery, bool) {
	return r.Delivery, false
}

// Announce gives the parcel its last word.
func (h Handoff) Announce(ctx context.Context, r work.Report) work.Delivery {
	if err := h.put(ctx, r); err != nil {
		return r.Delivery.With(h.problem(err))
	}
	return r.Delivery.Without(work.ProblemUnpreserved) // the parcel has all earlier work too
}

func (h Handoff) problem(err error) work.Problem {
	return work.Problem{
		Kind: work.ProblemUnpreserved, Fatal: true,
		What: "The work could not be handed over: " + logs.Brief(h.Secrets, err.Error(), longestCause),
		Remedy: "Check the run's storage for artifacts, and the room on the disk. " +
			"Or upload the handoff's folder in a later step, and download it in the job that publishes.",
	}
}

func (h Handoff) put(ctx context.Context, r work.Report, added ...handoff.Piece) error {
	t, prefix := h.Outbox.Task(work.Slug(r.Task.Name)), history.WorkRef(r.Task.Name, h.target.Run, "")
	old := t.Pieces
	t.Pieces = slices.DeleteFunc(slices.Clone(old), func(p handoff.Piece) bool {
		return p.Label == newestLabel || len(added) > 0 && p.Label == added[0].Label
	})
	t.Pieces = append(t.Pieces, added...)
	if !r.Work.Empty() {
		i := slices.IndexFunc(t.Pieces, func(p handoff.Piece) bool { return p.Commit == r.Work.Commit })
		if i < 0 {
			i, t.Pieces = len(t.Pieces), append(t.Pieces, handoff.Piece{Label: newestLabel, Commit: r.Work.Commit})
		}
		r.Ref = cmp.Or(r.Ref, prefix+t.Pieces[i].Label)
	}
	t.Issue, t.Account = r.Task.Issue, new(handoff.AccountOf(redact.Fields(h.Secrets, r), prefix))
	if slices.Equal(old, t.Pieces) || len(t.Pieces) == 0 {
		return h.Outbox.Put(ctx, t, "")
	}
	file, err := h.bundle(ctx, r, prefix, t.Pieces)
	if err != nil {
		return err
	}
	return h.Outbox.Put(ctx, t, file)
}

// bundle writes the pieces to a file that any clone can fetch from, and gives each the commit of its LFS objects. It
// holds the drafts that they stand on too, if those are only in other parcels.
func (h Handoff) bundle(ctx context.Context, r work.Report, prefix string, pieces []handoff.Piece) (string, error) {
	var err error
	if r.Parent.Joined == r.Base && r.Base != "" {
		err = h.Vault.NoteUnpushed(r.Base)
	}
	refs, commits := map[string]string{}, []string(nil)
	for i := range pieces {
		p := &pieces[i]
		if p.LFS == "" && err == nil {
			p.LFS, err = h.Vault.LFS().Commit(ctx, p.Commit)
		}
		if p.LFS != "" {
			refs[prefix+p.Label+work.LFSSuffix] = p.LFS
		}
		refs[prefix+p.Label], commits, err = p.Commit, append(commits, p.Commit), cmp.Or(err, h.Vault.NoteUnpushed(p.Commit))
	}
	if err != nil {
		return "", err
	}
	grounds := h.Vault.Grounds(ctx, commits...)
	// Rescued work that fits nowhere may have begun on a commit that the remote lacks.
	if h.target.PublishBlocker != "" && h.EventCommit != "" {
		grounds = []string{cmp.Or(h.Vault.Read().ForkPoint(ctx, grounds[0], h.EventCommit), grounds[0])}
	}
	file := filepath.Join(h.BundleDir, "handoff.part")
	return file, h.Vault.Bundle(ctx, file, grounds[0], refs, grounds[1:]...)
}
