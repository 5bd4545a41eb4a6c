package vault

import (
	"encoding/binary"
	"encoding/hex"
	"hash"
	"time"
)

// Stat is what an index remembers of a file, so that git need not read it while that stays true. With the zero Stat,
// git reads it.
type Stat struct {
	Size              int64
	Modified, Changed int64
	Inode             uint64
	UID, GID          uint32
}

// IndexFile spells an index, as gitformat-index(5) describes it. Git could write one only by opening files in the
// worktree, which is the agent's, and by looking once more at every file that Salvage has just looked at.
type IndexFile struct {
	text     []byte
	sum      hash.Hash
	count    uint32
	extended bool
}

const (
	indexHeader  = "DIRC\x00\x00\x00\x02\x00\x00\x00\x00"
	longestName  = 0xfff
	flagExtended = 0x4000
	flagSkipped  = 0x4000
)

// NewIndexFile starts an index with room for a number of entries.
func (v *Vault) NewIndexFile(entries int) *IndexFile {
	return &IndexFile{text: append(make([]byte, 0, 128*(entries+1)), indexHeader...), sum: v.newHash()}
}

// Add appends an entry. Paths must come in the order of their bytes. A skipped one lies outside a sparse checkout.
func (f *IndexFile) Add(path string, entry Entry, stat Stat, skipped bool) {
	const second = int64(time.Second)
	start, order := len(f.text), binary.BigEndian
	// Git compares only the low 32 bits of each, and ignores the device.
	for _, field := range [...]int64{
		stat.Changed / second, stat.Changed % second, stat.Modified / second, stat.Modified % second,
		0, int64(stat.Inode), int64(entry.Mode), int64(stat.UID), int64(stat.GID), stat.Size,
	} {
		f.text = order.AppendUint32(f.text, uint32(field))
	}
	f.text, _ = hex.AppendDecode(f.text, []byte(entry.OID)) // object ids come from git
	if flags := uint16(min(len(path), longestName)); skipped {
		f.text, f.extended = order.AppendUint16(order.AppendUint16(f.text, flags|flagExtended), flagSkipped), true
	} else {
		f.text = order.AppendUint16(f.text, flags)
	}
	f.text = append(f.text, path...)
	f.text = append(f.text, make([]byte, 8-(len(f.text)-start)%8)...)
	f.count++
}

// Bytes ends the index.
func (f *IndexFile) Bytes() []byte {
	if f.extended {
		binary.BigEndian.PutUint32(f.text[4:], 3)
	}
	binary.BigEndian.PutUint32(f.text[8:], f.count)
	f.sum.Write(f.text)
	return f.sum.Sum(f.text)
}
