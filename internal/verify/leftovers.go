package verify

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"salvage/internal/spell"
	"salvage/internal/testpaths"
	"salvage/internal/vault"
	"salvage/internal/work"
)

// leftovers warns of what nobody means to commit: conflict markers, and stray files.
func leftovers(
	ctx context.Context, objects vault.Reader, base, commit string, changes []work.Change,
) ([]work.Warning, error) {
	after, err := objects.Diff(ctx, base, commit)
	before, reverseErr := objects.Diff(ctx, commit, base)
	if err := errors.Join(err, reverseErr); err != nil {
		return nil, err
	}
	s := leftoverSearch{before: before, after: after, stray: map[string]bool{}, marked: map[string]markerCount{}}
	if err := s.read(ctx, objects, commit, s.worthReading(changes)); err != nil {
		return nil, err
	}
	if err := s.dropOldMarkers(ctx, objects); err != nil {
		return nil, err
	}
	var warnings []work.Warning
	warn := func(kind work.WarningKind, names []string) {
		if len(names) > 0 {
			warnings = append(warnings, work.Warning{Kind: kind, Detail: spell.Few(names)})
		}
	}
	warn(work.WarnConflictMarkers, slices.Sorted(maps.Keys(s.marked)))
	warn(work.WarnStrayFiles, slices.Sorted(maps.Keys(s.stray)))
	return warnings, nil
}

// leftoverSearch holds the changed paths as the base and the work have them, and what was found there.
type leftoverSearch struct {
	before, after map[string]vault.Entry
	stray         map[string]bool
	marked        map[string]markerCount
}

// strayName matches what patch, merge, mergetool and editors leave beside a file.
var strayName = regexp.MustCompile(`.\.(orig|rej|bak|kate-swp)$|~(HEAD)?$|^#.*#$|^\.#|^\.(.+\.)?sw[m-p]$|` +
	`[._](BACKUP|BASE|LOCAL|REMOTE)[._]\d{3,}(\.[^.]*)?$`)

// worthReading notes the files that are stray by name, and lists those whose content has to be seen.
func (s *leftoverSearch) worthReading(changes []work.Change) (names []string) {
	moved := map[[2]string]bool{}
	for name, entry := range s.before {
		if s.after[name].Mode == vault.Absent {
			moved[[2]string{path.Base(name), entry.OID}] = true
		}
	}
	for _, c := range changes {
		entry, isNew := s.after[c.Path], c.Kind == work.FileAdded
		switch {
		case entry.Mode == vault.Absent, entry.Mode == vault.Gitlink:
		case entry.Mode != vault.Symlink && moved[[2]string{path.Base(c.Path), entry.OID}]:
		case isNew && strayName.MatchString(path.Base(c.Path)):
			s.stray[c.Path] = true
		case isNew || !c.Binary || entry.Mode == vault.Symlink:
			names = append(names, c.Path)
		}
	}
	return names
}

// read looks into changed files. A changed link may lead through any other, so then all links are read too.
func (s *leftoverSearch) read(ctx context.Context, objects vault.Reader, commit string, names []string) error {
	entries := map[string]vault.Entry{}
	for _, name := range names {
		entries[name] = s.after[name]
	}
	links := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return entries[name].Mode != vault.Symlink })
	if len(links) > 0 {
		all, err := objects.Files(ctx, commit)
		if err != nil {
			return err
		}
		maps.DeleteFunc(all, func(_ string, entry vault.Entry) bool { return entry.Mode != vault.Symlink })
		maps.Copy(entries, all)
	}
	targets := map[string]string{}
	err := streamBlobs(ctx, objects, entries, func(name string, head []byte, content *bufio.Reader) {
		switch {
		case entries[name].Mode == vault.Symlink:
			targets[name] = string(head)
		case isBuiltBinary(head):
			if s.before[name].Mode == vault.Absent && !testpaths.IsFixture(name) {
				s.stray[name] = true
			}
		case bytes.IndexByte(head, 0) < 0:
			if count := countMarkers(content); count.exceeds(markerCount{}) {
				s.marked[name] = count
			}
		}
	})
	for _, name := range links {
		if leavesTree(targets, name) {
			s.stray[name] = true
		}
	}
	return err
}

// dropOldMarkers forgets the files that had their markers in the base already.
func (s *leftoverSearch) dropOldMarkers(ctx context.Context, objects vault.Reader) error {
	old := map[string]vault.Entry{}
	for name := range s.marked {
		if entry := s.before[name]; entry.Mode == vault.Regular || entry.Mode == vault.Executable {
			old[name] = entry
		}
	}
	return streamBlobs(ctx, objects, old, func(name string, _ []byte, content *bufio.Reader) {
		if !s.marked[name].exceeds(countMarkers(content)) {
			delete(s.marked, name)
		}
	})
}

// streamBlobs passes each file through one buffer. Its head is as much as git reads to tell text from binary.
func streamBlobs(
	ctx context.Context, objects vault.Reader, entries map[string]vault.Entry,
	use func(name string, head []byte, content *bufio.Reader),
) error {
	const headSize = 8000
	names, buffer := slices.Sorted(maps.Keys(entries)), bufio.NewReaderSize(nil, 32<<10)
	oids := make([]string, len(names))
	for i, name := range names {
		oids[i] = entries[name].OID
	}
	return objects.Blobs(ctx, oids, func(i int, _ int64, content io.Reader) error {
		buffer.Reset(content)
		head, _ := buffer.Peek(headSize) // Blobs reports a stream that broke
		use(names[i], head, buffer)
		return nil
	})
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

var builtMagic = []string{
	"\x7fELF", "\x00asm", "!<arch>\n", "!<thin>\n", "BC\xc0\xde", // the last is LLVM bitcode
	"\xfe\xed\xfa\xce", "\xfe\xed\xfa\xcf", "\xce\xfa\xed\xfe", "\xcf\xfa\xed\xfe", // Mach-O
	"\xca\xfe\xba\xbe", // a class, or a universal Mach-O
}

func isBuiltBinary(head []byte) bool {
	text := string(head[:min(len(head), 8)])
	if slices.ContainsFunc(builtMagic, func(magic string) bool { return strings.HasPrefix(text, magic) }) {
		return true
	}
	const shortest = 64
	if len(head) < shortest || bytes.IndexByte(head, 0) < 0 {
		return false
	}
	switch first := binary.LittleEndian.Uint16(head); {
	case text[:2] == "MZ":
		header := min(binary.LittleEndian.Uint32(head[0x3c:]), uint32(len(head)))
		return bytes.HasPrefix(head[header:], []byte("PE\x00\x00"))
	case text[2:4] == "\r\n": // the magic numbers of Python 3 and 2.7
		return first >= 3000 && first < 4000 || first == 62211
	default: // a COFF object for x86, x64 or ARM64, which has no optional header
		return (first == 0x14c || first == 0x8664 || first == 0xaa64) && head[16] == 0 && head[17] == 0
	}
}

// leavesTree follows a link as the kernel would, given the targets of all links.
func leavesTree(targets map[string]string, link string) bool {
	const mostLinks = 40
	at, rest := ".", strings.Split(link, "/")
	for followed := 0; len(rest) > 0 && followed <= mostLinks; {
		next := path.Join(at, rest[0])
		rest = rest[1:]
		switch target, isLink := targets[next]; {
		case next == ".." || path.IsAbs(target):
			return true
		case isLink:
			rest = append(strings.Split(target, "/"), rest...)
			followed++
		default:
			at = next
		}
	}
	return false
}
