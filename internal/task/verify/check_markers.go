package verify

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"

	"salvage/internal/git/vault"
	"salvage/internal/text/spell"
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
