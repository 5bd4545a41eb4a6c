package verify

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"salvage/internal/git/vault"
	"salvage/internal/text/spell"
	"salvage/internal/work"
)

// conflictMarkers names the files that have markers which the base's versions lack.
func conflictMarkers(ctx context.Context, v *verified) (string, error) {
	names, err := v.diff.addedMarkers(ctx)
	return spell.Few(names), err
}

// addedMarkers returns, in order, the paths in which the commit adds conflict markers.
func (d *diff) addedMarkers(ctx context.Context) ([]string, error) {
	changed, err := d.entries()
	if err != nil {
		return nil, err
	}
	marked, inBase := map[string]markerCount{}, map[string]vault.Entry{}
	err = d.read(ctx, changed.written(), func(name string, head []byte, content *bufio.Reader) {
		isText := isFile(changed.after[name]) && bytes.IndexByte(head, 0) < 0
		if !isText || changed.isNewBackup(name) { // a merge's backup has markers, and is named as a stray file
			return
		}
		if count := countMarkers(content); count.exceeds(markerCount{}) {
			marked[name] = count
			if isFile(changed.before[name]) {
				inBase[name] = changed.before[name]
			}
		}
	})
	if err != nil {
		return nil, err
	}
	err = d.read(ctx, inBase, func(name string, _ []byte, content *bufio.Reader) {
		if !marked[name].exceeds(countMarkers(content)) {
			delete(marked, name)
		}
	})
	if err != nil {
		return nil, err
	}
	return slices.Sorted(maps.Keys(marked)), nil
}

// markerCount counts the lines that open and close a conflict, and those markers that can be nothing else.
type markerCount struct{ opening, closing, certain int }

func (m markerCount) exceeds(base markerCount) bool {
	return m.opening > base.opening && m.closing > base.closing || m.certain > base.certain
}

// gitLabel matches what git writes after a marker, as against a banner or a deeply quoted mail.
var gitLabel = regexp.MustCompile(`^([^\s<>|]+|(parent of )?[0-9a-f]{7,}(\.\.\.)? .*|` +
	`Updated upstream|Stashed changes|Stash base|merged common ancestors)$`)

func countMarkers(content *bufio.Reader) (count markerCount) {
	const size = len("<<<<<<<")
	for atStart := true; ; {
		line, err := content.ReadSlice('\n')
		line = bytes.TrimRight(line, "\r\n")
		if atStart && (len(line) == size || len(line) > size && line[size] == ' ') {
			isMarker := true
			switch string(line[:size]) {
			case "<<<<<<<":
				count.opening++
			case ">>>>>>>":
				count.closing++
			default:
				isMarker = string(line[:size]) == "|||||||"
			}
			if isMarker && gitLabel.Match(bytes.TrimSpace(line[size:])) {
				count.certain++
			}
		}
		atStart = err == nil
		if !atStart && !errors.Is(err, bufio.ErrBufferFull) {
			return count
		}
	}
}

// unresolved voids a commit in which the conflicts of a merge are still open. The gates cannot tell, since they may
// never read those files.
func (v *Verifier) unresolved(ctx context.Context, r Request) (_ work.Evidence, found bool, _ error) {
	if !r.Conflicts.Any() || r.Commit == r.Base {
		return work.Evidence{}, false, nil
	}
	marked, err := newDiff(ctx, v.Vault.Read(), r.Base, r.Commit).addedMarkers(ctx)
	marked = slices.DeleteFunc(marked, func(path string) bool { return !slices.Contains(r.Conflicts.Conflicting, path) })

	void := work.Evidence{Commit: r.Commit, Verdict: work.Void, Unresolved: true}
	var open []string
	if len(marked) > 0 {
		void.Warnings = []work.Warning{{Kind: work.WarnConflictMarkers, Detail: spell.Few(marked)}}
		open = append(open, "conflict markers are left in "+spell.Few(marked))
	}
	if undecided := r.Conflicts.Undecided(); len(undecided) > 0 {
		open = append(open, "git kept just one side of "+spell.Few(undecided)+", and no agent has declared that resolved")
	}
	void.Detail = strings.Join(open, "; ")
	return void, len(open) > 0, err
}

// sidesTaken returns the warning that says how each conflict without markers was decided, since the diff cannot show
// that one side's change was dropped.
func (v *Verifier) sidesTaken(ctx context.Context, r Request) []work.Warning {
	if len(r.Conflicts.Unmarked) == 0 || r.DraftHead == "" {
		return nil
	}
	// If git cannot compare them, the warning still names the files.
	notDrafts, _ := v.Vault.Read().Diff(ctx, r.DraftHead, r.Commit)
	notTargets, _ := v.Vault.Read().Diff(ctx, r.Base, r.Commit)
	var taken []string
	for _, path := range r.Conflicts.Unmarked {
		_, differsFromDraft := notDrafts[path]
		_, differsFromTarget := notTargets[path]
		switch {
		case differsFromDraft && differsFromTarget:
			taken = append(taken, path+" is neither side's version")
		case differsFromTarget:
			taken = append(taken, path+" is as the draft had it, without the target's change")
		case differsFromDraft:
			taken = append(taken, path+" is as the target has it, without the draft's change")
		}
	}
	if len(taken) == 0 {
		return nil
	}
	return []work.Warning{{Kind: work.WarnSideTaken, Detail: strings.Join(taken, "; ")}}
}
