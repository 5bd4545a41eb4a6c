package vault

import (
	"math"
	"os"
	"path/filepath"
	"syscall"
)

// Room is an amount of disk space.
type Room struct{ Bytes, Files int64 }

// Holds reports whether there is that much room.
func (r Room) Holds(need Room) bool { return r.Bytes >= need.Bytes && r.Files >= need.Files }

// RoomAt is what any user may still write to the file system of a directory. Where that sets no limit, or does not
// tell, there is room for anything.
func RoomAt(dir string) Room {
	room, _ := roomAt(dir)
	return room
}

func roomAt(dir string) (room Room, forRoot int64) {
	room = Room{math.MaxInt64, math.MaxInt64}
	var fs syscall.Statfs_t
	if syscall.Statfs(dir, &fs) != nil {
		return room, 0
	}
	if fs.Blocks > 0 {
		room.Bytes, forRoot = int64(fs.Bavail*uint64(fs.Bsize)), int64(fs.Bfree*uint64(fs.Bsize))
	}
	if fs.Files > 0 {
		room.Files = int64(min(fs.Ffree, math.MaxInt64))
	}
	return room, forRoot
}

// Room is what the vault may still write. Once root has eaten into its own share of a disk, what was given up for the
// vault is no longer reported as available, so a little of that share counts.
func (v *Vault) Room() Room {
	room, forRoot := roomAt(v.dir)
	if room.Bytes == 0 {
		room.Bytes = min(forRoot, 4<<20)
	}
	return room
}

// Stored reports whether an earlier snapshot has written a blob. It starts no git and writes nothing.
func (v *Vault) Stored(oid string) bool {
	if len(oid) < 40 {
		return false
	}
	_, err := os.Stat(filepath.Join(v.dir, "objects", oid[:2], oid[2:]))
	return err == nil
}
