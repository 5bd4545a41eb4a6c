package publish

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"salvage/internal/git/vault"
	"salvage/internal/text/logs"
	"salvage/internal/text/redact"
	"salvage/internal/work"
)

// These find the files that GitHub names in a refusal.
var (
	secretPlace = regexp.MustCompile(`(?m)^remote: +path: (.+):(\d+)\s*$`)
	sizeRefusal = regexp.MustCompile(`(?im)^remote: error: File (.+) is [\d.]+ [MG]B; this exceeds`)
)

// Refusal is what in a commit made the remote refuse it, if that is something that can be mended.
type Refusal struct {
	// Said is an LFS server's reason.
	Said string
	// Files are changes of the work's. If one is the new half of a move, the old half is among them.
	Files []work.LeftOut
	// OldBase says that the work changes no workflow file, and so those of its base were refused.
	// BaseLost says instead that the base is no longer on its branch.
	OldBase, BaseLost bool
	// Contents has those of the files in which push protection found a secret, with a placeholder for it.
	Contents map[string][]byte
}

// Mendable reports whether another commit of the same work may be taken.
func (r Refusal) Mendable() bool { return len(r.Files) > 0 || r.OldBase }

func (p *Publisher) refusal(ctx context.Context, err error, base, commit string) Refusal {
	files := p.refusedFiles(ctx, err, base, commit)
	if len(files) == 0 {
		return Refusal{OldBase: vault.CauseOf(err) == vault.RefusedWorkflow}
	}
	refusal := Refusal{Contents: p.withoutSecrets(ctx, err.Error(), commit)}
	var whole []work.LeftOut
	for i := range files {
		files[i].Replaced = files[i].Reason == work.LeftSecret && refusal.Contents[files[i].Path] != nil
		if !files[i].Replaced {
			whole = append(whole, files[i])
		}
	}
	refusal.Files = slices.Concat(files, p.oldHalves(ctx, whole, base, commit))
	if vault.CauseOf(err) == vault.RefusedLFS {
		refusal.Said = logs.Brief(p.Secrets, err.Error(), longestCause)
	}
	return refusal
}

// withoutSecrets learns the secrets on the lines that push protection names, and returns the files less those. A file
// in which nothing looks like one is not among them.
func (p *Publisher) withoutSecrets(ctx context.Context, said, commit string) map[string][]byte {
	contents := map[string][]byte{}
	for _, place := range secretPlace.FindAllStringSubmatch(said, -1) {
		text := string(p.Vault.Read().File(ctx, commit, place[1]))
		number, _ := strconv.Atoi(place[2]) // a line that is not there holds nothing
		p.Secrets.Add(redact.FromLine(text, number)...)
		if replaced := p.Secrets.InFiles().Replaced(text); replaced != text {
			contents[place[1]] = []byte(replaced)
		}
	}
	return contents
}

// oldHalves lists the deletions that belong to refused files, unless a file that stays needs the place of one.
func (p *Publisher) oldHalves(ctx context.Context, refused []work.LeftOut, base, commit string) []work.LeftOut {
	// What git cannot tell here only leaves a deletion in the work.
	oldNames, _ := p.Vault.Read().OldNames(ctx, base, commit)
	stay, _ := p.Vault.Read().Diff(ctx, base, commit)
	for _, left := range refused {
		delete(stay, left.Path)
	}
	var halves []work.LeftOut
	for _, left := range refused {
		old := oldNames[left.Path]
		_, free := stay[old]
		for path, entry := range stay {
			if entry.Mode != vault.Absent && (strings.HasPrefix(path, old+"/") || strings.HasPrefix(old, path+"/")) {
				free = false
			}
		}
		if free {
			halves = append(halves, work.LeftOut{Path: old, Reason: left.Reason})
		}
	}
	return halves
}

// refusedFiles lists the changed files for which the remote refused a push.
func (p *Publisher) refusedFiles(ctx context.Context, err error, base, commit string) []work.LeftOut {
	failure, ok := errors.AsType[*vault.PushError](err)
	if !ok {
		return nil
	}
	named := map[string]work.LeftOutReason{}
	for _, match := range sizeRefusal.FindAllStringSubmatch(failure.Text, -1) {
		named[match[1]] = work.LeftTooLarge
	}
	for _, path := range failure.Paths {
		named[path] = work.LeftLFS
	}
	workflows := failure.Cause == vault.RefusedWorkflow
	if failure.Cause == vault.RefusedSecret || workflows { // one answer may refuse both
		for _, match := range secretPlace.FindAllStringSubmatch(failure.Text, -1) {
			named[match[1]] = work.LeftSecret
		}
	}
	changes, _ := p.Vault.Read().Changes(ctx, base, commit) // without them nothing is trimmed, and the work is bundled
	var refused []work.LeftOut
	for _, change := range changes {
		reason := named[change.Path]
		// GitHub names only the first workflow file, and would refuse the others in turn.
		if reason == "" && workflows && strings.HasPrefix(change.Path, workflowDir+"/") {
			reason = work.LeftWorkflow
		}
		if reason != "" {
			refused = append(refused, work.LeftOut{Path: change.Path, Reason: reason})
		}
	}
	return refused
}

const longestCause = 600

// pushProblem describes a push that failed.
func (p *Publisher) pushProblem(kind work.ProblemKind, what string, err error) work.Problem {
	said := logs.Brief(p.Secrets, err.Error(), longestCause)
	return work.Problem{Kind: kind, What: what + ": " + said, Remedy: vault.Remedy(err), Fatal: true}
}
