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

	"salvage/internal/git/vault"
	"salvage/internal/task/testpaths"
	"salvage/internal/text/spell"
	"salvage/internal/work"
)

// strayFiles names what nobody means to commit: backup files, built binaries, links that leave the tree, and an agent's
// scratch scripts and notes.
func strayFiles(ctx context.Context, v *verified) (string, error) {
	names, err := v.diff.strays(ctx, v.Task.Prompt)
	return spell.Few(names), err
}

// strayName matches what patch, merge, mergetool and editors leave beside a file.
var strayName = regexp.MustCompile(`.\.(orig|rej|bak|kate-swp)$|~(HEAD)?$|^#.*#$|^\.#|^\.(.+\.)?sw[m-p]$|` +
	`[._](BACKUP|BASE|LOCAL|REMOTE)[._]\d{3,}(\.[^.]*)?$`)

func (c changedEntries) isNewBackup(name string) bool {
	return c.isNew(name) && strayName.MatchString(path.Base(name))
}

func (d *diff) strays(ctx context.Context, taskText string) ([]string, error) {
	changed, err := d.entries()
	if err != nil {
		return nil, err
	}
	var strays, links []string
	maybeBuilt := map[string]vault.Entry{}
	for name, entry := range changed.written() {
		switch {
		case changed.isNewBackup(name):
			strays = append(strays, name)
		case entry.Mode == vault.Symlink:
			links = append(links, name)
		case changed.isNew(name) && !testpaths.IsFixture(name):
			maybeBuilt[name] = entry
		}
	}
	err = d.read(ctx, maybeBuilt, func(name string, head []byte, _ *bufio.Reader) {
		if isBuiltBinary(head) {
			strays = append(strays, name)
		}
	})
	leaving, linksErr := d.linksThatLeave(ctx, links)
	scratch, scratchErr := d.scratchFiles(ctx, slices.Collect(maps.Keys(maybeBuilt)), taskText)
	all := slices.Concat(strays, leaving, scratch)
	slices.Sort(all)
	return slices.Compact(all), errors.Join(err, linksErr, scratchErr)
}

// linksThatLeave returns those of some links that lead out of the tree. One may lead through any other, so it reads all
// of the commit's links.
func (d *diff) linksThatLeave(ctx context.Context, links []string) ([]string, error) {
	if len(links) == 0 {
		return nil, nil
	}
	all, err := d.objects.Files(ctx, d.commit)
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(all, func(_ string, entry vault.Entry) bool { return entry.Mode != vault.Symlink })
	targets := map[string]string{}
	err = d.read(ctx, all, func(name string, head []byte, _ *bufio.Reader) { targets[name] = string(head) })
	return slices.DeleteFunc(links, func(link string) bool { return !leavesTree(targets, link) }), err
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

// reachesOutside names the changed files through which a fresh checkout could still use the workspace: links that leave
// the tree, and files that newly name the workspace's path. On another machine there is nothing there.
func reachesOutside(ctx context.Context, v *verified) (string, error) {
	if !v.confirmedFresh() || v.Task.Policy.CleanVerify != work.Auto {
		return "", nil
	}
	changed, err := v.diff.entries()
	if err != nil {
		return "", err
	}
	files, workspace := maps.Clone(changed.after), []byte(v.workspace.Dir())
	maps.DeleteFunc(files, func(_ string, e vault.Entry) bool { return !isFile(e) && e.Mode != vault.Symlink })
	var names []string
	err = v.diff.read(ctx, files, func(name string, _ []byte, content *bufio.Reader) {
		const longest = 1 << 20
		text, _ := io.ReadAll(io.LimitReader(content, longest)) // read reports a stream that broke
		leaves := files[name].Mode == vault.Symlink && leavesTree(map[string]string{name: string(text)}, name)
		namesWorkspace := bytes.Contains(text, workspace) &&
			!bytes.Contains(v.diff.objects.File(ctx, v.Base, name), workspace)
		if leaves || namesWorkspace {
			names = append(names, name)
		}
	})
	if len(names) == 0 {
		return "", err
	}
	return "the fresh checkout could reach files outside it through " + spell.Few(names), err
}
