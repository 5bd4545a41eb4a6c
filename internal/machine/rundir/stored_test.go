package rundir_test

import (
	"os"
	"path/filepath"
	"testing"

	"salvage/internal/machine/rundir"
)

func TestWhichFoldersOfEarlierRunsMayGo(t *testing.T) {
	ended := func(files ...string) func(*testing.T, *rundir.Dir) {
		return func(t *testing.T, d *rundir.Dir) {
			for _, name := range append(files, "result.json") {
				must(t, os.WriteFile(d.Path(name), nil, 0o600))
			}
			_, err := d.CleanUp(func(string) {})
			must(t, err)
			d.Unlock()
		}
	}
	for name, c := range map[string]struct {
		leave func(*testing.T, *rundir.Dir)
		want  rundir.Hold
	}{
		"ended":                {ended(), ""},
		"with a bundle":        {ended("fix.bundle"), rundir.HasBundle},
		"with a user's file":   {ended("notes.txt"), rundir.HasOtherFile},
		"live":                 {func(*testing.T, *rundir.Dir) {}, rundir.Live},
		"killed before a task": {func(_ *testing.T, d *rundir.Dir) { d.Unlock() }, ""},
		"killed in a task":     {func(_ *testing.T, d *rundir.Dir) { d.Began(); d.Unlock() }, rundir.HasWorktree},
		"kept by its own run":  {func(t *testing.T, d *rundir.Dir) { d.Began(); ended()(t, d) }, rundir.HasWorktree},
		"of the first release": {func(t *testing.T, d *rundir.Dir) {
			must(t, os.Remove(d.Private("begun")))
			d.Unlock()
		}, rundir.HasWorktree},
	} {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			d, _ := started(t, root, "1-1", "/workspace")
			c.leave(t, d)
			// Neither of these is a run's.
			must(t, os.MkdirAll(filepath.Join(root, "salvage-demo-1", "repository"), 0o700))
			must(t, os.Symlink(d.Path(), filepath.Join(root, "salvage-link-1")))
			all, err := rundir.List(root)
			if err != nil || len(all) != 1 || all[0].Run != "1-1" {
				t.Fatalf("found %v, with the error %v", all, err)
			}
			said := all[0].Hold()
			hold, err := all[0].Remove(t.Context())
			if err != nil || said != c.want || hold != c.want || exists(d.Path()) != (c.want != "") {
				t.Errorf("said %q, held by %q, with the error %v; still there: %t", said, hold, err, exists(d.Path()))
			}
		})
	}
}
