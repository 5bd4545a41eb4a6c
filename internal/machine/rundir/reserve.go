package rundir

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"salvage/internal/git/vault"
)

// The reserve is one file for the blocks, and a directory of empty files for the inodes.
var (
	mostReserved = vault.Room{Bytes: 16 << 20, Files: 512}
	// A disk with less room than tight may not hold a snapshot, and one with less than usable holds nothing of use.
	tight  = vault.Room{Bytes: 256 << 20, Files: 32 << 10}
	usable = vault.Room{Bytes: 1 << 20, Files: 32}
	// sliver is enough for a few lines of the journal, or for the stop file.
	sliver = vault.Room{Bytes: 256 << 10, Files: 1}
)

// Reserve sets aside enough room to commit and push ordinary work after the agent has filled the disk. Of a small disk
// it takes a third.
func (d *Dir) Reserve() error {
	free := vault.RoomAt(d.path)
	d.reserve = vault.Room{Bytes: min(mostReserved.Bytes, free.Bytes/3), Files: min(mostReserved.Files, free.Files/3)}
	return d.hold(d.reserve)
}

// FreeReserve gives that room up for good.
func (d *Dir) FreeReserve() {
	d.reserve = vault.Room{}
	_ = d.hold(d.reserve) // removing takes no room
}

// LendAll gives up the reserve for one act of saving while no agent runs, if room is short. It reports whether the disk
// was full.
func (d *Dir) LendAll() (full bool, takeBack func()) {
	free := vault.RoomAt(d.path)
	if free.Holds(tight) {
		return false, d.refill
	}
	return !free.Holds(usable), d.lend(vault.Room{})
}

// LendSome gives up a part of the reserve for a checkpoint and its backup, if the disk is as good as full. An agent
// that is still writing may take what is lent, so a quarter always stays for the last push.
func (d *Dir) LendSome() (takeBack func()) {
	if vault.RoomAt(d.path).Holds(vault.Room{Bytes: d.reserve.Bytes / 4, Files: d.reserve.Files / 4}) {
		return d.refill
	}
	held := d.held()
	return d.lend(vault.Room{
		Bytes: min(held.Bytes, max(held.Bytes/2, d.reserve.Bytes/4)),
		Files: min(held.Files, max(held.Files/2, d.reserve.Files/4)),
	})
}

func (d *Dir) lend(keep vault.Room) (takeBack func()) {
	d.lent = true
	_ = d.hold(keep) // removing takes no room
	return d.refill
}

// refill takes back as much as there is. The rest is tried for again after the next act of saving.
func (d *Dir) refill() {
	if d.lent {
		d.lent = d.hold(d.reserve) != nil
	}
}

// withRoom does a small write, with a sliver of the reserve if it takes that.
func (d *Dir) withRoom(write func() error) error {
	err := write()
	if errors.Is(err, syscall.ENOSPC) {
		held := d.held()
		d.lend(vault.Room{Bytes: max(0, held.Bytes-sliver.Bytes), Files: max(0, held.Files-sliver.Files)})
		err = write()
	}
	return err
}

// held goes by the disk, since the post step finds the reserve of another process.
func (d *Dir) held() (room vault.Room) {
	if info, err := os.Stat(d.Private("reserve")); err == nil {
		room.Bytes = info.Size()
	}
	files, _ := os.ReadDir(d.Private("reserved-files")) // without the directory, none is held
	room.Files = int64(len(files))
	return room
}

// hold makes the reserve as large as asked for, or as the disk allows.
func (d *Dir) hold(want vault.Room) error {
	held, dir := d.held(), d.Private("reserved-files")
	name := func(i int64) string { return filepath.Join(dir, strconv.FormatInt(i, 10)) }
	for ; held.Files > want.Files; held.Files-- {
		_ = os.Remove(name(held.Files)) // another process may have been first
	}
	err := d.holdBytes(held.Bytes, want.Bytes)
	if held.Files < want.Files {
		_ = os.Mkdir(dir, 0o700) // if it is not there afterwards, its first file fails
	}
	for ; held.Files < want.Files; held.Files++ {
		if failure := os.WriteFile(name(held.Files+1), nil, 0o600); failure != nil {
			return errors.Join(err, failure)
		}
	}
	return err
}

func (d *Dir) holdBytes(held, want int64) error {
	switch {
	case want == held:
		return nil
	case want < held:
		return os.Truncate(d.Private("reserve"), want)
	}
	file, err := os.OpenFile(d.Private("reserve"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = io.CopyN(file, zeros{}, want-held)
	return errors.Join(err, file.Close())
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}
