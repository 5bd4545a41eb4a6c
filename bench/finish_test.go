package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/repo"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

const (
	rounds = 5
	nobody = 65534
	// bare is what a workflow would do without Salvage.
	bare = "git add -A; git commit -qm work; git status --porcelain; git push -q origin HEAD:refs/heads/"
)

// edits changes ten files, adds one and deletes one. Like a real agent, it ends long after the checkout was written.
func edits(name string) string {
	return fmt.Sprintf("for i in 0 1 2 3 4 5 6 7 8 9; do echo %s >> area0/part$i/file1.txt; done; "+
		"echo %[1]s > area1/new.txt; "+
		"rm area1/part0/file0.txt; sync; sleep 1", name)
}

// way is one way to run Salvage on a repository. It gives the process and where its record will be.
type way func(name, agent string) (cmd *exec.Cmd, record func(stdout string) []byte)

// BenchmarkFinish times Salvage from the agent's end to its own exit, against bare git on the same edits.
// Fresh checkouts are left to BenchmarkFresh.
func BenchmarkFinish(b *testing.B) {
	program := build(b)
	for _, count := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			h := largeHub(b, count)
			b.Run("action", func(b *testing.B) {
				compare(b, h.NewJob(h.ScheduleEvent(), hub.CheckoutV4).Workspace, throughAction(b, program, h, os.Geteuid() == 0))
			})
			b.Run("action-as-root", func(b *testing.B) {
				if os.Geteuid() != 0 {
					b.Skip("this takes root")
				}
				compare(b, h.NewJob(h.ScheduleEvent(), hub.CheckoutV4).Workspace, throughAction(b, program, h, false))
			})
			b.Run("cli", func(b *testing.B) {
				dir := b.TempDir()
				sh(b, dir, "git clone -q --single-branch "+h.Dir+" user; git clone -q --bare user remote; "+
					"git clone -q remote plain")
				compare(b, filepath.Join(dir, "plain"), func(name, agent string) (*exec.Cmd, func(string) []byte) {
					return command(filepath.Join(dir, "user"), []string{"HOME=" + dir},
						program, "run", "--json", "--name", name, "--prompt", "Edit",
						"--command", agent, "--verify", "true", "--clean-verify=false", "--prove=false",
					), func(stdout string) []byte { return []byte(stdout) }
				})
			})
		})
	}
}

func throughAction(b *testing.B, program string, h *hub.Hub, asNobody bool) way {
	job := h.NewJob(h.ScheduleEvent(), hub.CheckoutV6)
	if asNobody {
		sh(b, job.Temp, fmt.Sprintf("chown -R %d:%[1]d ..; chmod a+x ../.. ../../..", nobody))
	}
	return func(name, agent string) (*exec.Cmd, func(string) []byte) {
		cmd := action(b, program, job, stage.Inputs{
			"name": name, "prompt": "Edit", "command": agent, "verify": "true", "clean_verify": "false", "prove": "false",
		})
		if asNobody {
			cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		}
		return cmd, func(string) []byte {
			text, err := os.ReadFile(job.Outputs()["result"])
			must(b, err)
			return text
		}
	}
}

// compare takes turns between bare git in a plain checkout and Salvage.
func compare(b *testing.B, plain string, salvage way) {
	var theirs, ours []time.Duration
	marks, base := repo.Shared(b), sh(b, plain, "git rev-parse HEAD")
	for round := range rounds {
		name := fmt.Sprintf("%s-%d", filepath.Base(b.Name()), round)
		// The second status leaves git a warm index, in which no file is too new to trust.
		sh(b, plain, "git reset -q --hard "+base+"; sleep 1; git status; git status; "+edits("bare-"+name))
		start := time.Now()
		sh(b, plain, bare+name)
		theirs = append(theirs, time.Since(start))

		ended := filepath.Join(marks, name)
		cmd, record := salvage(name, edits(name)+"; touch "+ended)
		stdout := output(b, cmd)
		took := time.Since(touched(b, ended))
		task := stage.ParseResult(b, record(stdout)).Tasks[0]
		if task.Outcome != work.Completed {
			b.Fatalf("the task is %s: %s", task.Outcome, task.Reason)
		}
		ours = append(ours, took-time.Duration(task.Gates[0].Seconds*float64(time.Second)))
	}
	ratio := float64(median(ours)) / float64(median(theirs))
	report(ratio <= 2, "%s: Salvage %.2f s, bare git %.2f s, %.1f times (at most 2)",
		b.Name(), median(ours).Seconds(), median(theirs).Seconds(), ratio)
	b.ReportMetric(ratio, "times-git")
}
