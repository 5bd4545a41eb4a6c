package journeys

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/repo"
	"salvage/internal/testkit/slow"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

// smallDisk is a job whose workspace and state are on one file system, which only its steps see.
type smallDisk struct {
	world
	// options are those of the tmpfs.
	options string
}

// run runs a script in the job's workspace, where `main` and `post` are the action's steps. It gives the log, followed
// by what the file `a` holds at the end, and the exit code.
func (w smallDisk) run(script string, inputs stage.Inputs) (string, int) {
	w.t.Helper()
	job, disk, bin := w.nightly(), repo.Shared(w.t), repo.Shared(w.t)
	if out, err := exec.Command("unshare", "--mount", "mount", "-t", "tmpfs", "tmpfs", disk).CombinedOutput(); err != nil {
		w.t.Skipf("no private mount can be had: %v: %s", err, out)
	}
	self, _ := os.Executable()
	for _, name := range []string{"salvage", "salvage-post"} {
		if err := os.Symlink(self, filepath.Join(bin, name)); err != nil {
			w.t.Fatal(err)
		}
	}
	cmd := exec.CommandContext(w.t.Context(), "unshare", "--mount", "sh", "-c",
		`mount -t tmpfs -o "$4" tmpfs "$1" && cp -a "$2" "$GITHUB_WORKSPACE" && cd "$GITHUB_WORKSPACE" || exit 99
		main="$3/salvage action" post="$3/salvage-post action"
		`+script+`; code=$?; echo "a holds $(cat a)"; exit $code`, "sh", disk, job.Workspace, bin, w.options)
	cmd.Env = slices.Concat(job.Env, []string{
		"PATH=" + repo.Path(), "HOME=" + w.t.TempDir(), "INPUT_GITHUB_TOKEN=" + hub.Token,
		"GITHUB_WORKSPACE=" + disk + "/workspace", "RUNNER_TEMP=" + disk + "/temp",
	})
	for name, value := range inputs {
		cmd.Env = append(cmd.Env, "INPUT_"+strings.ToUpper(name)+"="+value)
	}
	log, _ := cmd.CombinedOutput()
	w.t.Logf("%s", log)
	return string(log), cmd.ProcessState.ExitCode()
}

const (
	fewBlocks = "size=24m"
	fewInodes = "size=200m,nr_inodes=1500"
	// untilFull repeats a command with a new $i until it fails.
	untilFull = "i=0; while %s; do i=$((i+1)); done 2>/dev/null"
)

func TestAFullDiskIsNamedAndTheRestIsPushed(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	for name, c := range map[string]struct{ options, filler, leftOut string }{
		"an ignored file":   {fewBlocks, "cat /dev/zero > cache", ""},
		"one large file":    {fewBlocks, "cat /dev/urandom > large", "`large`"},
		"many small files":  {fewBlocks, "mkdir many; " + fmt.Sprintf(untilFull, "seq $i $((i+999)) > many/$i"), "`many/`"},
		"all of the inodes": {fewInodes, "mkdir many; " + fmt.Sprintf(untilFull, "echo $i > many/$i"), "`many/`"},
		"empty directories": {fewInodes, fmt.Sprintf(untilFull, "mkdir d$i d${i}a d${i}b d${i}c d${i}d"), ""},
	} {
		t.Run(name, func(t *testing.T) {
			w, d := smallDisk{newWorld(t, hub.Files{".gitignore": "cache\n"}), c.options}, newDiary(t)
			agent := d.notes("agent") + half + "; echo new > b; " + c.filler
			log, code := w.run("$main", agentRuns(agent, stage.Inputs{"max_attempts": "2"}))
			if d.want(t, "agent"); code != work.ExitFailed {
				t.Errorf("exit code %d", code)
			}
			body := w.ownIssue().Body
			wantText(t, log, "The disk is full", "a holds half")
			wantText(t, body, "The disk is full", "Nothing was rolled back", c.leftOut)
			w.wantFile(w.lastRecord().Ref, "a", "half\n")
			w.wantFile(w.lastRecord().Ref, "b", "new\n")
		})
	}
}

func TestAFileThatOnlyTheWorktreeHasRoomForIsLeftOutOfADraft(t *testing.T) {
	slow.Test(t)
	w := smallDisk{newWorld(t, nil), fewBlocks}
	log, code := w.run("$main", agentRuns(fix+"; head -c 9000000 /dev/urandom > large"))
	if code != work.ExitOK {
		t.Errorf("exit code %d", code)
	}
	wantText(t, log, "Work that was not published is still in")
	wantText(t, w.onlyDraft().Body, "Salvaged", "`large`")
}

func TestBackupsAndThePostStepGoOnWhenTheDiskIsFull(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	for name, c := range map[string]struct{ options, filler string }{
		"by blocks": {fewBlocks, "cat /dev/urandom > large"},
		"by inodes": {fewInodes, "mkdir many; " + fmt.Sprintf(untilFull, "echo $i > many/$i")},
	} {
		t.Run(name, func(t *testing.T) {
			w, signs := smallDisk{newWorld(t, nil), c.options}, repo.Shared(t)
			// The agent goes on each time that a backup has its latest words. It writes them in place, which takes no room.
			w.Always(hub.PushTo(work.RefPrefix+"fix/"), hub.Fault{After: true, Do: func() {
				for ref := range w.Refs(work.RefPrefix + "fix/") {
					if _, whole := w.File(ref, "early"); whole {
						words, _ := w.File(ref, "a")
						touch(t, signs, strings.TrimSpace(words))
					}
				}
			}})
			// A second copy of `early` does not fit into what a backup is lent.
			agent := "head -c 2500000 /dev/urandom > early; " + awaits(signs, "old") + c.filler + "; " +
				"echo one 1<> a; " + awaits(signs, "one") + "echo two 1<> a; " + awaits(signs, "two") +
				"echo end 1<> a; touch " + signs + "/kill; " + hang
			inputs := agentRuns(agent, stage.Inputs{"backup_interval": "300ms", "stall_timeout": "60s"})
			killed := "$main & until [ -e " + signs + "/kill ] || ! kill -0 $!; do sleep .05; done; kill -9 $!; "
			_, code := w.run(killed+"$post", inputs)
			if code != work.ExitOK && code != work.ExitFailed || w.lastRecord().Ending != work.Cancelled {
				t.Errorf("the post step exits with %d, and leaves %+v", code, w.lastRecord())
			}
			w.ownIssue()
			w.wantFile(w.lastRecord().Ref, "a", "end\n")
			if _, kept := w.File(w.lastRecord().Ref, "early"); !kept {
				t.Error("what an earlier backup had is gone")
			}
		})
	}
}
