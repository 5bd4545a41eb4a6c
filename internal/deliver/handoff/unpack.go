package handoff

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"salvage/internal/backlog/stack"
	"salvage/internal/git/lfs"
	"salvage/internal/git/vault"
	"salvage/internal/work"
)

// Remade is a piece of a parcel, as a commit of this job's making.
type Remade struct {
	work.Snapshot
	From Piece
	// Base is its first parent. If that joins a parent draft with the base branch, Joined has the heads of those two.
	Base   string
	Joined []string
	// Changed says, in a clause, why it is not what the other job made. The verdict is then not of this.
	Changed string
}

// Unpacker makes a parcel's commits again, with their trees and parents, and with this job's own author and words. If
// both jobs agree on those, the commits come out the same. It writes nothing to the remote.
type Unpacker struct {
	Vault *vault.Vault
	// Delivered gives the commit that this job has delivered for each of the other job's, which later work may stand on.
	Delivered map[string]string
	Exclude   []string
	// Message words a commit's message anew, so that nothing in the other job's can act.
	Message func(theirs string) string

	bundle *vault.Quarantine
}

// Unpack returns the pieces of a task's parcel.
func (m Unpacker) Unpack(ctx context.Context, parcel Parcel) (pieces []Remade, _ error) {
	if len(parcel.Task.Pieces) == 0 {
		return nil, nil
	}
	file, err := parcel.OpenBundle()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	m.bundle, err = m.Vault.Unbundle(ctx, file)
	if err != nil {
		return nil, fmt.Errorf("its bundle cannot be used: %w", err)
	}
	defer m.bundle.Close()
	for _, from := range parcel.Task.Pieces {
		piece, err := m.remake(ctx, from)
		if err != nil {
			return nil, err
		}
		pieces = append(pieces, piece)
	}
	return pieces, nil
}

// longestChain bounds the drafts, none of them delivered, that a piece may stand on.
const longestChain = 300

var recentDate = regexp.MustCompile(`^[12][0-9]{9} [+-][01][0-9][0-5][0-9]$`)

func (m Unpacker) remake(ctx context.Context, from Piece) (p Remade, _ error) {
	made, err := m.details(ctx, from.Commit)
	if err != nil {
		return p, err
	}
	p.From = from
	if err := m.findBase(ctx, &p, made.Parents[0]); err != nil {
		return p, err
	}
	parents := []string{p.Base}
	if len(made.Parents) == 2 {
		p.Merged = m.known(ctx, made.Parents[1])
		if p.Merged == "" {
			p.Changed = "it merges a commit that is not on GitHub"
		} else {
			parents = append(parents, p.Merged)
		}
	}
	if err := m.bundle.Admit(ctx, made.Tree, p.Base); err != nil {
		return p, err
	}
	changes, err := changesOf(ctx, m.Vault.Read(), made.Tree, parents)
	if err := cmp.Or(err, m.takeObjects(ctx, from.LFS, changes)); err != nil {
		return p, err
	}
	p.Tree, p.LeftOut = made.Tree, overLimits(changes, m.Exclude)
	if len(p.LeftOut) > 0 {
		p.Changed = "it has changes that `exclude` names, or that are over the limits"
		p.Tree, err = m.Vault.Revert(ctx, p.Base, made.Tree, work.PathsOf(p.LeftOut), nil)
	}
	if err == nil {
		p.Commit, err = m.Vault.CommitAt(ctx, made.Date, p.Tree, m.Message(made.Message), parents...)
	}
	// Only whether it changes anything matters here, and counting lines would read every file.
	if p.Tree != m.Vault.Read().Resolve(ctx, cmp.Or(p.Merged, p.Base)+"^{tree}") {
		p.Lines = 1
	}
	return p, err
}

func (m Unpacker) details(ctx context.Context, commit string) (vault.Details, error) {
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
func (m Unpacker) known(ctx context.Context, commit string) string {
	twin, objects := cmp.Or(m.Delivered[commit], commit), m.Vault.Read()
	if objects.Resolve(ctx, twin+"^{commit}") != twin ||
		twin != commit && objects.Resolve(ctx, twin+"^{tree}") != m.bundle.Read().Resolve(ctx, commit+"^{tree}") {
		return ""
	}
	return twin
}

// findBase leaves out whatever commits lie between a piece and the remote's. Their changes stay in its tree.
func (m Unpacker) findBase(ctx context.Context, p *Remade, parent string) error {
	for range longestChain {
		p.Base = m.known(ctx, parent)
		if p.Base != "" {
			return nil
		}
		made, err := m.details(ctx, parent)
		if err != nil {
			return err
		}
		if p.Changed == "" && len(made.Parents) == 2 && m.join(ctx, p, made) {
			return nil
		}
		parent, p.Changed = made.Parents[0], "it stands on work that was not delivered"
	}
	return errors.New("it has a history of its own")
}

// join makes a merge of two known commits again, and reports whether that gives the same tree.
func (m Unpacker) join(ctx context.Context, p *Remade, made vault.Details) bool {
	parent, base := m.known(ctx, made.Parents[0]), m.known(ctx, made.Parents[1])
	if parent == "" || base == "" {
		return false
	}
	combined, err := stack.Combine(ctx, m.Vault, stack.Work{Head: parent}, base)
	if err != nil || combined.Any() || combined.Tree != made.Tree {
		return false
	}
	p.Joined = []string{parent, base}
	p.Base, err = m.Vault.CommitAt(ctx, made.Date, made.Tree, stack.JoinMessage, p.Joined...)
	return err == nil
}

// takeObjects stores the LFS objects that a commit of the bundle has for the pointers among some changes.
func (m Unpacker) takeObjects(ctx context.Context, holder string, changes []change) error {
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
	err := m.Vault.Read().Blobs(ctx, blobs, func(i int, _ int64, content io.Reader) error {
		text, err := io.ReadAll(content)
		if p, isPointer := lfs.Parse(text); isPointer {
			pointers[blobs[i]] = p
		}
		return err
	})
	store, room := m.Vault.LFS(), int64(2*vault.MaxLFS)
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
