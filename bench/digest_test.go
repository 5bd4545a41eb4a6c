package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"salvage/internal/backlog/history"
	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/repo"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

// BenchmarkDigest times a sweep that has nothing to run, and writes the first digest of some open drafts. One in so
// many of them adds a line to the same file.
func BenchmarkDigest(b *testing.B) {
	program := build(b)
	for _, sharing := range []int{1000, 10, 1} {
		for _, count := range []int{20, 200} {
			h := hubWithDrafts(b, count, sharing)
			job := h.NewJob(h.ScheduleEvent(), hub.CheckoutV6)
			sweep := action(b, program, job, stage.Inputs{"tasks": "tasks/*.md", "command": "true", "digest": "true"})
			// A git that notes each merge stands in for the real one.
			bin := repo.Shared(b)
			script := fmt.Sprintf("#!/bin/sh\n[ $1 = merge-tree ] && echo >> %s/merges\nPATH=%s exec git \"$@\"\n",
				bin, repo.Path())
			must(b, os.WriteFile(filepath.Join(bin, "git"), []byte(script), 0o755))
			sweep.Env = append(sweep.Env, "PATH="+bin+":"+repo.Path())
			start := time.Now()
			output(b, sweep)
			took, body := time.Since(start), h.Issues()[0].Body
			merges, _ := os.ReadFile(filepath.Join(bin, "merges")) // there is no file without a merge
			requests, fetches := len(h.Calls(hub.API)), len(h.Calls(hub.Fetch))
			report(requests+fetches <= 30 && len(body) <= 65_536,
				"%d drafts, %d on one file: %.1f s, %d API requests, %d git exchanges, %d merges, %d bytes, %d left out",
				count, count/sharing, took.Seconds(), requests, fetches, len(merges), len(body),
				count-strings.Count(body, "**proved**"))
		}
	}
}

func hubWithDrafts(b *testing.B, count, sharing int) *hub.Hub {
	h, files := hub.New(b), hub.Files{"log": "first\n"}
	for i := range count {
		files[fmt.Sprintf("tasks/task-%d.md", i)] = fmt.Sprintf("Do thing %d.\n", i)
	}
	base := h.Commit(hub.DefaultBranch, files)
	load := func(write func(stream *strings.Builder, i int, task work.Task)) {
		var stream strings.Builder
		for i := range count {
			write(&stream, i, work.Task{Name: fmt.Sprintf("task-%d", i)})
		}
		load := command(h.Dir, gitEnv, "git", "fast-import", "--quiet")
		load.Stdin = strings.NewReader(stream.String())
		output(b, load)
	}
	const commit = "commit %s\ncommitter Salvage <salvage@localhost> 1700000000 +0000\ndata %d\n%s\n"
	load(func(stream *strings.Builder, i int, task work.Task) {
		h.AddPull(hub.Pull{Head: task.Branch(), Draft: true, Author: hub.Bot}, nil)
		fmt.Fprintf(stream, commit, "refs/heads/"+task.Branch(), len("Work"), "Work")
		fmt.Fprintf(stream, "from %s\nM 644 inline %s\ndata 0\n", base, task.Name)
		if (i+1)%sharing == 0 {
			fmt.Fprintf(stream, "M 644 inline log\ndata <<END\nfirst\n%s\nEND\n\n", task.Name)
		}
	})
	h.Git("version") // the pull requests follow their new branches
	heads := h.Refs("refs/heads/")
	load(func(stream *strings.Builder, i int, task work.Task) {
		record := history.Record{
			Format: history.Format, Run: "1-1", Time: time.Now(), Task: task.Name, Base: base,
			Branch: task.Branch(), Commit: heads["refs/heads/"+task.Branch()], Pull: i + 1, Proof: work.Proved,
			Facts: work.Facts{
				Outcome: work.Completed, Verdict: work.Green, Usage: work.Usage{CostUSD: new(1.5)},
			},
		}
		fmt.Fprintf(stream, commit, history.RecordRef(task.Name, record.Run), len(record.Message()), record.Message())
	})
	return h
}

// BenchmarkTend compares a sweep over 100 open drafts that have no feedback with one that leaves drafts alone.
func BenchmarkTend(b *testing.B) {
	const count = 100
	program, h := build(b), hubWithDrafts(b, count, 1000)
	for _, head := range h.Refs("refs/heads/salvage/") {
		h.AddCheck(head, "test", "success")
		h.AddStatus(hub.Status{SHA: head, Context: work.StatusContext, State: work.StatusSuccess})
	}
	sweep := func(tends string) (requests int, seconds float64) {
		var took []float64
		for range rounds {
			job := h.NewJob(h.ScheduleEvent(), hub.CheckoutV6)
			before, start := len(h.Calls(hub.API)), time.Now()
			inputs := stage.Inputs{"tasks": "tasks/*.md", "command": "false", "tend": tends, "update_drafts": tends}
			output(b, action(b, program, job, inputs))
			requests, took = len(h.Calls(hub.API))-before, append(took, time.Since(start).Seconds())
		}
		return requests, median(took)
	}
	without, secondsWithout := sweep("false")
	measure := func(state string) {
		with, seconds := sweep("true")
		report(with-without <= 2*count, "%d drafts, %s: %d API requests in %.2f s, against %d in %.2f s (at most %d more)",
			count, state, with, seconds, without, secondsWithout, 2*count)
	}
	measure("on the base's tip")
	h.Commit(hub.DefaultBranch, hub.Files{"landed": "meanwhile\n"})
	measure("once the base has moved")
}
