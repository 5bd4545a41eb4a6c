package intake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"salvage/internal/backlog"
	"salvage/internal/deliver/handoff"
	"salvage/internal/git/lfs"
	"salvage/internal/git/vault"
	"salvage/internal/text/render"
	"salvage/internal/work"
)

// piece is a piece of a parcel, as a commit of this job's making.
type piece struct {
	work.Snapshot
	from handoff.Piece
	// base is its first parent. If that joins a lower draft with the base branch, joined has those two.
	base    string
	joined  []string
	message string
	// changed says, in a clause, why it is not what the other job made. The verdict is then not of this.
	changed string
	ref     string
}

// maker makes a parcel's commits again, with their trees and parents, and with this job's own author and words. If both
// jobs agree on those, the commits come out the same.
type maker struct {
	vault   *vault.Vault
	bundle  *vault.Quarantine
	twins   map[string]string
	exclude []string
	message func(subjects []string) string
}

// longestChain bounds the drafts, none of them delivered, that a piece may stand on.
const longestChain = 300

var recentDate = regexp.MustCompile(`^[12][0-9]{9} [+-][01][0-9][0-5][0-9]$`)

func (m maker) make(ctx context.Context, from handoff.Piece) (p piece, _ error) {
	made, err := m.details(ctx, from.Commit)
	if err != nil {
		return p, err
	}
	p.from, p.message = from, m.message(render.SubjectsIn(made.Message))
	if err := m.findBase(ctx, &p, made.Parents[0]); err != nil {
		return p, err
	}
	parents := []string{p.base}
	if len(made.Parents) == 2 {
		p.Merged = m.known(ctx, made.Parents[1])
		if p.Merged == "" {
			p.changed = "it merges a commit that is not on GitHub"
		} else {
			parents = append(parents, p.Merged)
		}
	}
	if err := m.bundle.Admit(ctx, made.Tree, p.base); err != nil {
		return p, err
	}
	changes, err := changesOf(ctx, m.vault.Read(), made.Tree, parents)
	if err := cmp.Or(err, m.takeObjects(ctx, from.LFS, changes)); err != nil {
		return p, err
	}
	p.Tree, p.LeftOut = made.Tree, overLimits(changes, m.exclude)
	if len(p.LeftOut) > 0 {
		p.changed = "it has changes that `exclude` names, or that are over the limits"
		p.Tree, err = m.vault.AllBut(ctx, p.base, made.Tree, work.PathsOf(p.LeftOut))
	}
	if err == nil {
		p.Commit, err = m.vault.CommitAt(ctx, made.Date, p.Tree, p.message, parents...)
	}
	return p, err
}

func (m maker) details(ctx context.Context, commit string) (vault.Details, error) {
	made, err := m.bundle.Read().Details(ctx, commit)
	switch {
	case err != nil:
		return made, fmt.Errorf("its bundle lacks the commit %.7s", commit)
	case len(made.Parents) == 0 || len(made.Parents) > 2:
		return made, fmt.Errorf("the commit %.7s has %d parents", commit, len(made.Parents))
	case !recentDate.MatchString(made.Date):
		made.Date = ""
	}
	return made, nil
}

// known gives the commit of the vault's that stands for one of the bundle's, or "".
func (m maker) known(ctx context.Context, commit string) string {
	twin, objects := cmp.Or(m.twins[commit], commit), m.vault.Read()
	if objects.Resolve(ctx, twin+"^{commit}") != twin ||
		twin != commit && objects.Resolve(ctx, twin+"^{tree}") != m.bundle.Read().Resolve(ctx, commit+"^{tree}") {
		return ""
	}
	return twin
}

// findBase leaves out whatever commits lie between a piece and the remote's. Their changes stay in its tree.
func (m maker) findBase(ctx context.Context, p *piece, parent string) error {
	for range longestChain {
		p.base = m.known(ctx, parent)
		if p.base != "" {
			return nil
		}
		made, err := m.details(ctx, parent)
		if err != nil {
			return err
		}
		if p.changed == "" && len(made.Parents) == 2 && m.join(ctx, p, made) {
			return nil
		}
		parent, p.changed = made.Parents[0], "it stands on work that was not delivered"
	}
	return errors.New("it has a history of its own")
}

// join makes a merge of two known commits again, and reports whether that gives the same tree.
func (m maker) join(ctx context.Context, p *piece, made vault.Details) bool {
	lower, base := m.known(ctx, made.Parents[0]), m.known(ctx, made.Parents[1])
	if lower == "" || base == "" {
		return false
	}
	fork, err := m.vault.FetchForkPoint(ctx, base, lower)
	if err != nil || fork == "" {
		return false
	}
	if tree, err := m.vault.MergeOnto(ctx, fork, base, lower); err != nil || tree != made.Tree {
		return false
	}
	p.joined = []string{lower, base}
	p.base, err = m.vault.CommitAt(ctx, made.Date, made.Tree, backlog.JoinMessage, p.joined...)
	return err == nil
}

// takeObjects stores the LFS objects that a commit of the bundle has for the pointers among some changes.
func (m maker) takeObjects(ctx context.Context, holder string, changes []change) error {
	if holder == "" {
		return nil
	}
	small := slices.DeleteFunc(slices.Clone(changes), func(c change) bool {
		return !isBlob(c.after) || c.size >= lfs.LongestPointer
	})
	blobs := make([]string, len(small))
	for i, c := range small {
		blobs[i] = c.after.OID
	}
	pointers := map[string]lfs.Pointer{}
	err := m.vault.Read().Blobs(ctx, blobs, func(i int, _ int64, content io.Reader) error {
		text, err := io.ReadAll(content)
		if p, isPointer := lfs.Parse(text); isPointer {
			pointers[blobs[i]] = p
		}
		return err
	})
	store, room := m.vault.LFS(), int64(2*vault.MaxLFS)
	for blob, p := range pointers {
		object := m.bundle.Read().Resolve(ctx, holder+":"+p.Path())
		if object == "" || err != nil {
			continue
		}
		room -= p.Size
		if room < 0 {
			return fmt.Errorf("its LFS objects are over the limit of %d GiB", 2*vault.MaxLFS>>30)
		}
		put := func(_ int, _ int64, content io.Reader) error { return store.Put(p, content) }
		err = cmp.Or(m.bundle.Read().Blobs(ctx, []string{object}, put), store.Note(blob, p))
	}
	return err
}
