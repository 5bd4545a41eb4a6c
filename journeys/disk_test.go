package journeys

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

// onSmallDisk runs the action with its workspace and its state on a disk of 24 MB that only it sees. It gives the
// log, followed by what the file `a` holds at the end, and the exit code.
func (w world) onSmallDisk(inputs stage.Inputs) (string, int) {
	w.t.Helper()
	job, disk, program := w.nightly(), stage.Shared(w.t), filepath.Join(stage.Shared(w.t), "salvage")
	if out, err := exec.Command("unshare", "--mount", "mount", "-t", "tmpfs", "tmpfs", disk).CombinedOutput(); err != nil {
		w.t.Skipf("no private mount can be had: %v: %s", err, out)
	}
	self, _ := os.Executable()
	if err := os.Symlink(self, program); err != nil {
		w.t.Fatal(err)
	}
	cmd := exec.CommandContext(w.t.Context(), "unshare", "--mount", "sh", "-c",
		`mount -t tmpfs -o size=24m tmpfs "$1" && cp -a "$2" "$GITHUB_WORKSPACE" && cd "$GITHUB_WORKSPACE" || exit 99
		"$3" action; code=$?; echo "a holds $(cat a)"; exit $code`, "sh", disk, job.Workspace, program)
	cmd.Env = slices.Concat(job.Env, []string{
		"PATH=" + stage.Path(), "HOME=" + w.t.TempDir(), "INPUT_GITHUB_TOKEN=" + hub.Token,
		"GITHUB_WORKSPACE=" + disk + "/workspace", "RUNNER_TEMP=" + disk + "/temp",
	})
	for name, value := range inputs {
		cmd.Env = append(cmd.Env, "INPUT_"+strings.ToUpper(name)+"="+value)
	}
	log, _ := cmd.CombinedOutput()
	w.t.Logf("%s", log)
	return string(log), cmd.ProcessState.ExitCode()
}

func TestAFullDiskIsNamedAndNothingIsRolledBack(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		filler string
		saved  bool
	}{
		"the work fits in the reserve": {"cat /dev/zero > cache", true},
		"the work does not fit":        {"cat /dev/urandom > work", false},
	} {
		t.Run(name, func(t *testing.T) {
			w, d := newWorld(t, hub.Files{".gitignore": "cache\n"}), newDiary(t)
			log, code := w.onSmallDisk(agentRuns(d.notes("agent")+half+"; "+c.filler, stage.Inputs{"max_attempts": "2"}))
			if d.want(t, "agent"); code != work.ExitFailed {
				t.Errorf("exit code %d", code)
			}
			wantText(t, log, "The disk is full", "a holds half")
			wantText(t, w.ownIssue().Body, "The disk is full", "Nothing was rolled back")
			if c.saved && w.follow(w.ownIssue().Body, "a") != "half\n" {
				t.Error("the work is not on the remote")
			}
		})
	}
}
