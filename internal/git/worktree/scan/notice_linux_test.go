package scan_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"salvage/internal/git/vault"
	"salvage/internal/git/worktree/scan"
)

func TestANoticedScanIsRepeatedOnlyAfterAChange(t *testing.T) {
	dir := t.TempDir()
	sh := func(script string) {
		t.Helper()
		cmd := exec.Command("sh", "-ec", script)
		cmd.Dir, cmd.Env = dir, []string{"PATH=/usr/bin:/bin"}
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", script, err, out)
		}
	}
	sh("mkdir many; cd many; seq 2000 | xargs touch")
	git, err := vault.NewGit([]string{"PATH=" + os.Getenv("PATH")})
	if err != nil {
		t.Fatal(err)
	}
	v, err := vault.Create(t.Context(), git, filepath.Join(t.TempDir(), "vault"), vault.Source{}, vault.Remote{})
	root, rootErr := os.OpenRoot(dir)
	if err != nil || rootErr != nil {
		t.Fatal(err, rootErr)
	}
	defer root.Close()
	known := scan.Known{Disk: &scan.Result{}, IsByproduct: func(string, scan.Time) bool { return false }}
	look := func(sc *scan.Scanner) (*scan.Result, map[string]string) {
		disk, err := sc.Scan(t.Context(), root, known, false)
		if err != nil {
			t.Fatal(err)
		}
		stamps := map[string]string{}
		for name, f := range disk.Files {
			stamps[name] = fmt.Sprint(f.Stamp)
		}
		return disk, stamps
	}
	plain, noticed := &scan.Scanner{Dir: dir, Vault: v, Latest: &scan.Result{}}, &scan.Scanner{Dir: dir, Vault: v}
	noticed.Latest, _ = look(plain)
	known.Disk = noticed.Latest
	noticed.Notice()
	defer noticed.StopNoticing()
	for _, change := range []string{
		":", "echo x >> many/1", "mkdir -p new/deep", "echo x > new/deep/x", "chmod +x new/deep/x", "mv new moved",
		"echo y > moved/deep/x", "rm -r moved; mkdir -p moved/deep", "echo z > moved/deep/z", "echo moved > .gitignore",
	} {
		sh(change)
		_, want := look(plain)
		if _, got := look(noticed); cmp.Diff(want, got) != "" {
			t.Fatalf("after %q (-disk +scan):\n%s", change, cmp.Diff(want, got))
		}
		settled, _ := look(noticed)
		if again, _ := look(noticed); again != settled {
			t.Errorf("after %q the disk was read again for nothing", change)
		}
	}
}
