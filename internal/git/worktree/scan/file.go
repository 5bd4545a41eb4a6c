package scan

import (
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"runtime"
	"sync"
	"time"

	"salvage/internal/git/vault"
	"salvage/internal/git/worktree/confined"
)

// MaxFileSize is the largest file that GitHub accepts. Larger ones are never read.
const MaxFileSize = 100 << 20

// Stamp is what the file system says of a file. The change time is part of it because no program can set it back.
type Stamp struct {
	Mode vault.Mode
	vault.Stat
}

// IsCoarse reports whether a stamp seems to be from a file system that keeps whole seconds.
func (s Stamp) IsCoarse() bool { return s.Changed%int64(time.Second) == 0 }

// File is a regular file or a symbolic link.
type File struct {
	Stamp Stamp
	// Sum is the object id of the bytes on disk, with no conversion. It is empty until somebody needs it.
	Sum string
	// Racy is set when the file was so new that it could change again without a new stamp.
	Racy bool
}

// Same reports whether two files have one content and mode.
func (f File) Same(other File) bool { return f.Sum == other.Sum && f.Stamp.Mode == other.Stamp.Mode }

// Is reports whether a file has exactly an entry's bytes and mode.
func (f File) Is(entry vault.Entry) bool { return f.Sum == entry.OID && f.Stamp.Mode == entry.Mode }

var buffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

// Unread begins the sum of a file that was not read.
const Unread = "unread"

// Sum hashes a file. One that is too large or unreadable is known by its stamp instead.
func (sc *Scanner) Sum(root *os.Root, name string, s Stamp) string {
	byStamp := fmt.Sprintf("%s-%d-%d", Unread, s.Size, s.Modified)
	if s.Size > MaxFileSize {
		return byStamp
	}
	content, size, err := confined.Open(root, name, s.Mode)
	if err != nil {
		return byStamp
	}
	defer content.Close()
	buffer := buffers.Get().(*[32 << 10]byte)
	defer buffers.Put(buffer)
	hash := sc.Vault.BlobHash(size)
	if _, err := io.CopyBuffer(hash, io.LimitReader(content, size), buffer[:]); err != nil {
		return byStamp
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// Hash fills in the sums of the named files, where the scan has them.
func (sc *Scanner) Hash(root *os.Root, disk *Result, names []string) {
	sums := make([]string, len(names))
	confined.InParallel(readers(), len(names), func(i int) {
		if f, present := disk.Files[names[i]]; present && f.Sum == "" {
			sums[i] = sc.Sum(root, names[i], f.Stamp)
		}
	})
	for i, name := range names {
		if f := disk.Files[name]; sums[i] != "" {
			f.Sum = sums[i]
			disk.Files[name] = f
		}
	}
}

// HashAll fills in every sum that a scan lacks.
func (sc *Scanner) HashAll(root *os.Root, disk *Result) {
	var names []string
	for name, f := range disk.Files {
		if f.Sum == "" {
			names = append(names, name)
		}
	}
	sc.Hash(root, disk, names)
}

// readers is how many workers read from the worktree. A few keep the file system busy.
func readers() int { return min(runtime.GOMAXPROCS(0), 4) }
