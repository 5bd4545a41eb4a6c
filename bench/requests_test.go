package bench

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"salvage/internal/backlog/history"
	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

// BenchmarkRequests counts the API requests for one salvaged task, however it is given.
func BenchmarkRequests(b *testing.B) {
	program := build(b)
	for _, given := range []string{"prompt", "tasks", "issue", "issue_label"} {
		h := hub.New(b)
		h.Commit(hub.DefaultBranch, hub.Files{"a": "old\n", "tasks/fix.md": "Make a hold ok\n"})
		issue := h.AddIssue(hub.Issue{Title: "Make a hold ok", Body: "It holds old.", Labels: []string{"agent"}})
		values := map[string]string{
			"prompt": "Make a hold ok", "tasks": "tasks/*.md", "issue": fmt.Sprint(issue), "issue_label": "agent",
		}
		job := h.NewJob(h.ScheduleEvent(), hub.CheckoutV6)
		output(b, action(b, program, job, stage.Inputs{
			given: values[given], "command": "echo ok > a; sleep 999", "verify": "grep -qx ok a", "stall_timeout": "1s",
			"pr_labels": "agent-work", "pr_reviewers": hub.Writer,
		}))
		if outcome := job.Outputs()["outcome"]; outcome != string(work.Salvaged) {
			b.Fatalf("the task is %s", outcome)
		}
		requests := len(h.Calls(hub.API))
		report(requests <= 12, "a salvaged task from %s: %d API requests (at most 12), %d pushes",
			given, requests, len(h.Calls(hub.Push)))
	}
}

// BenchmarkList lists tasks in chains of 20 that all have a record. The first 18 of a chain have open drafts, each on
// the one before, so that one job takes the last two. BenchmarkTend measures the trial merges of update_drafts.
func BenchmarkList(b *testing.B) {
	program := build(b)
	var times, memories []float64
	for _, count := range []int{100, 1000} {
		h, dir := hubWithTasks(b, count), b.TempDir()
		sh(b, dir, "git clone -q --depth=1 file://"+h.Dir+" repo")
		var took, memory []float64
		for range rounds {
			env := append(h.Env(), "HOME="+dir, "GITHUB_TOKEN="+hub.Token)
			start := time.Now()
			list := command(filepath.Join(dir, "repo"), env,
				program, "list", "--json", "--repo", hub.Repo, "--tasks", "tasks/*.md", "--no-update-drafts")
			out, peak := peakMemory(b, list)
			took, memory = append(took, time.Since(start).Seconds()), append(memory, peak)
			var listing struct {
				Count   int
				Skipped []any
			}
			must(b, json.Unmarshal([]byte(out), &listing))
			if listing.Count != count/chainLength || len(listing.Skipped) != count-2*listing.Count {
				b.Fatalf("%d tasks are due and %d skipped", listing.Count, len(listing.Skipped))
			}
		}
		requests, fetches := len(h.Calls(hub.API))/rounds, len(h.Calls(hub.Fetch))/rounds
		times, memories = append(times, median(took)), append(memories, median(memory))
		report(requests+fetches <= 30, "list of %d tasks: %.2f s, %.0f MB, %d API requests and %d git exchanges (at most 30)",
			count, median(took), median(memory), requests, fetches)
	}
	slower, larger := times[1]/times[0], memories[1]/memories[0]
	report(slower <= 10 && larger <= 10,
		"ten times the tasks: %.1f times the time, %.1f times the memory (at most 10)", slower, larger)
}

const chainLength = 20

func hubWithTasks(b *testing.B, count int) *hub.Hub {
	h, files := hub.New(b), hub.Files{}
	for i := range count {
		text := fmt.Sprintf("Do thing %d.\n", i)
		if i%chainLength > 0 {
			text = fmt.Sprintf("---\nneeds: task-%d\n---\n%s", i-1, text)
		}
		files[fmt.Sprintf("tasks/task-%d.md", i)] = text
	}
	base := h.Commit(hub.DefaultBranch, files)
	var stream strings.Builder
	commit := func(ref, message string) {
		fmt.Fprintf(&stream, "commit %s\ncommitter Salvage <salvage@localhost> %d +0000\ndata %d\n%s\n",
			ref, time.Now().Unix(), len(message), message)
	}
	var lower work.ParentDraft
	for i := range count {
		task := work.Task{Name: fmt.Sprintf("task-%d", i)}
		record := history.Record{
			Format: history.Format, Run: "1-1", Time: time.Now(), Task: task.Name, Base: base,
			Ref:   history.WorkRef(task.Name, "1-1", "1"),
			Facts: work.Facts{Outcome: work.Incomplete, Ending: work.Stalled, Verdict: work.Red},
		}
		commit(record.Ref, "Work")
		fmt.Fprintf(&stream, "from %s\nM 644 inline %s\ndata 0\n\n", base, task.Name)
		if i%chainLength < chainLength-2 {
			record.Outcome, record.Verdict, record.Branch = work.Completed, work.Green, task.Branch()
			if i%chainLength > 0 {
				record.Parent, record.BaseBranch = lower, lower.Branch()
			}
			body := strings.Repeat("A line of the verdict.\n", 150)
			draft := hub.Pull{Head: task.Branch(), Base: record.BaseBranch, Draft: true, Author: hub.Bot, Body: body}
			record.Pull = h.AddPull(draft, nil)
			lower = work.ParentDraft{Task: task.Name, Pull: record.Pull, Head: base}
			fmt.Fprintf(&stream, "reset refs/heads/%s\nfrom %s\n\n", task.Branch(), record.Ref)
		}
		commit(history.RecordRef(task.Name, record.Run), record.Message())
	}
	load := command(h.Dir, gitEnv, "git", "fast-import", "--quiet")
	load.Stdin = strings.NewReader(stream.String())
	output(b, load)
	h.Git("version") // the pull requests follow their new branches
	h.Git("pack-refs", "--all")
	return h
}
