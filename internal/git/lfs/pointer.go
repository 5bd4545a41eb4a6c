// Package lfs speaks Git LFS: its pointer files, its store of objects, and its batch API. It needs no git-lfs program,
// so no filter or setting of a repository is ever run.
package lfs

import (
	"fmt"
	"regexp"
	"strconv"
)

// LongestPointer is the size from which a file is never a pointer.
const LongestPointer = 1024

// Pointer stands in a commit for a file whose content is an object.
type Pointer struct {
	// OID is the content's SHA-256.
	OID  string `json:"oid"`
	Size int64  `json:"size"`
}

var pointerText = regexp.MustCompile(`^version https://(?:git-lfs|hawser)\.github\.com/spec/v1\r?\n` +
	`oid sha256:([0-9a-f]{64})\r?\nsize (\d{1,18})\s*$`)

// Parse reads a pointer file.
func Parse(text []byte) (Pointer, bool) {
	match := pointerText.FindSubmatch(text)
	if match == nil {
		return Pointer{}, false
	}
	size, _ := strconv.ParseInt(string(match[2]), 10, 64) // eighteen digits always fit
	return Pointer{OID: string(match[1]), Size: size}, true
}

// String spells the pointer file.
func (p Pointer) String() string {
	return fmt.Sprintf("version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %d\n", p.OID, p.Size)
}

// Path is where the object lies in a git directory.
func (p Pointer) Path() string { return "lfs/objects/" + p.OID[:2] + "/" + p.OID[2:4] + "/" + p.OID }
