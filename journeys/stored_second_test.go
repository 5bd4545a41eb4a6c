package journeys

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"salvage/internal/backlog/history"
	"salvage/internal/task/journal"
	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/repo"
	"salvage/internal/testkit/slow"
	"salvage/internal/testkit/stage"
	storedformat "salvage/internal/testkit/stored"
	"salvage/internal/work"
)

// storedBySecond is the path of something that the second release stored.
func storedBySecond(t *testing.T, name string) string { return stored(t, "../9cc175f/"+name) }

// restoredWorld starts a parallel test with the repository, the drafts and the issues that a folder holds.
func restoredWorld(t *testing.T, dir string) world {
	t.Helper()
	t.Parallel()
	w := world{hub.New(t), t}
	w.Git("fetch", "-q", filepath.Join(dir, "repository.bundle"), "refs/*:refs/*")
	var topics []hub.Pull
	must(t, json.Unmarshal([]byte(textIn(dir, "topics.json")), &topics))
	for _, topic := range topics {
		topic.Author, topic.Draft = hub.Bot, true
		if topic.Head == "" {
			w.AddIssue(hub.Issue{Title: topic.Title, Body: topic.Body, Author: hub.Bot})
		} else {
			w.AddPull(topic, nil)
			w.AddStatus(hub.Status{SHA: w.Tip(topic.Head), Context: work.StatusContext, State: work.StatusSuccess})
		}
	}
	return w
}

// secondSweeper goes on with the second release's repository. Its agent is a shell line.
func secondSweeper(t *testing.T, agent string) sweeper {
	t.Helper()
	w := restoredWorld(t, storedBySecond(t, ""))
	for range 30 { // the hub numbers its runs and comments, and the stored ones are taken
		w.DeleteComment(w.AddComment(hub.Comment{Number: 1}))
	}
	s := sweeper{world: w, ranFile: filepath.Join(repo.Shared(t), "ran")}
	s.inputs = stage.Inputs{
		"tasks": "tasks/*.md", "verify": storedGate, "clean_verify": "false", "prove": "false", "repair_attempts": "0",
		"command": "echo $SALVAGE_TASK >> " + s.ranFile + "; " + agent,
	}
	return s
}

func TestEveryFieldOfTheSecondReleasesRecordsIsRead(t *testing.T) {
	w := restoredWorld(t, storedBySecond(t, ""))
	messages := strings.Split(w.Git("log", "--no-walk", "--format=%B%x00", "--glob=refs/salvage/*/records/*"), "\x00")
	if len(messages) != 9+1 {
		t.Fatalf("the records are %q", messages)
	}
	for _, message := range messages[:9] {
		record, err := history.ParseRecord(message)
		must(t, err)
		_, text, _ := strings.Cut(message, "\n\n")
		storedformat.WantWhole(t, []byte(text), record)
	}
}

func TestTheSecondReleasesChainIsRestackedAndMerged(t *testing.T) {
	slow.Test(t)
	s := secondSweeper(t, "false")
	wantText(t, s.command("low", "/salvage merge", work.ExitOK), "**Merged**", "**Updated.**")
	s.wantDraft("up", "main", "chain.txt")
	s.command("up", "/salvage merge", work.ExitOK)
	s.wantFile("main", "chain.txt", "up\n")
	s.wantAgents()
}

func TestTheSecondReleasesDraftIsContinuedAndMerged(t *testing.T) {
	slow.Test(t)
	s := secondSweeper(t, "echo third > third.txt")
	s.command("continued", "/salvage continue Add a third.", work.ExitOK)
	s.wantDraft("continued", "main", "first.txt\nsecond.txt\nthird.txt")
	body := s.newest("continued").Body
	wantText(t, body, "3 runs")
	wantNoText(t, body, "/salvage merge addec51") // the stored description is replaced, and not kept as a note
	s.command("continued", "/salvage merge", work.ExitOK)
	s.wantFile("main", "first.txt", "first\n")
}

func TestTheSecondReleasesVerdictStillAdmitsAMerge(t *testing.T) {
	slow.Test(t)
	s := secondSweeper(t, "false")
	s.command("verified", "/salvage merge", work.ExitOK)
	s.wantFile("main", "by-hand.txt", "mine\n")
}

func TestTheSecondReleasesFailedUpdateStaysVoidUntilItIsResolved(t *testing.T) {
	slow.Test(t)
	s := secondSweeper(t, "true")
	wantText(t, s.command("conflicting", "/salvage continue", work.ExitIncomplete), "conflict markers are left in a")
	s.inputs["command"] = keepsBothSide
	s.command("conflicting", "/salvage continue", work.ExitOK)
	s.command("conflicting", "/salvage merge", work.ExitOK)
	s.wantFile("main", "a", "old\nmine\ntheirs\n")
}

func TestTheSecondReleasesQuestionAndSideWorkAreTakenUp(t *testing.T) {
	slow.Test(t)
	s := secondSweeper(t, "cat > told-$SALVAGE_TASK; mv broken-* kept-$SALVAGE_TASK")
	wantText(t, taskNamed(t, s.night("side").Result(), "asks").Reason, "blocked")
	s.wantFile("salvage/side", "kept-side", "red\n")
	s.AddComment(hub.Comment{Number: 1, Body: "Postgres."})
	s.Merge(s.newest("side").Number)
	s.night("asks")
	s.wantFile("salvage/asks", "kept-asks", "started\n")
	told, _ := s.File("salvage/asks", "told-asks")
	wantText(t, told, "Which database?", "Postgres.")
	// The merge has had that task's refs pruned, but for its side work.
	s.wantFile("refs/salvage/side/1002-1-1", "broken-side", "")
	s.wantFile("refs/salvage/side/1002-1-1-shelf-ab0d0dcc", "idea.txt", "idea\n")
}

func TestTheSecondReleasesBundleStillFetches(t *testing.T) {
	t.Parallel()
	w := world{hub.New(t), t}
	w.Git("fetch", "-q", storedBySecond(t, "fix-base.bundle"), "refs/*:refs/*")
	w.Git("fetch", "-q", storedBySecond(t, "fix.bundle"), "refs/*:refs/*")
	text := []byte(textIn(storedBySecond(t, "result.json")))
	result := stage.ParseResult(t, text)
	storedformat.WantWhole(t, text, result)
	w.wantFile(result.Tasks[0].SHA, "a", "ok\n")
	w.wantFile("refs/salvage/fix/1002-1-1-left-out", "out.bin", "built\n")
	w.wantFile("refs/salvage/fix/1002-1-1-shelf-ab0d0dcc", "idea.txt", "idea\n")
}

// layOut puts the workspace and the run's folder of a stored job, and its journal, into a new job.
const layOut = `rm -r "$JOB/workspace"; cp -R workspace temp "$JOB"; cd "$JOB"
cp "$JOURNAL" "$(echo temp/salvage-*)/journal.jsonl"
grep -rlI -e /home/runner/job -e https://github.example workspace temp/salvage-* | while read -r file; do
	sed -e "s,/home/runner/job,$JOB,g" -e "s,https://github.example,$SERVER,g" "$file" > edited; mv edited "$file"
done`

func TestThePostStepFinishesWhatTheSecondReleaseBegan(t *testing.T) {
	t.Parallel()
	// Each has a file that the work must hold afterwards.
	for name, file := range map[string][2]string{
		"in-a-resume": {"a", "ok\n"}, "in-a-repair": {"b", "mended\n"}, "in-a-wait": {"a", "half\n"},
		"in-a-rewind": {"a", "half\n"}, "in-an-update-with-conflicts": {"b", "begun\n"},
		"after-giving-up": {"a", "half\n"}, "while-publishing": {"a", "ok\n"},
	} {
		t.Run(name, func(t *testing.T) {
			slow.Except(t, name, "in-a-resume")
			fixture, dir := storedBySecond(t, "journals/"+name), t.TempDir()
			must(t, exec.Command("tar", "-xzf", fixture+".tar.gz", "-C", dir).Run())
			w := restoredWorld(t, dir)
			job, cmd := w.nightly(), exec.Command("sh", "-ec", layOut)
			cmd.Dir, cmd.Stderr = dir, os.Stderr
			cmd.Env = []string{
				"PATH=" + repo.Path(), "JOB=" + filepath.Dir(job.Temp), "SERVER=" + w.URL, "JOURNAL=" + fixture + ".jsonl",
			}
			must(t, cmd.Run())
			tasks, err := journal.Replay(fixture + ".jsonl")
			must(t, err)
			run := strings.TrimSuffix(tasks[0].Target.Run, "-1")

			got := stage.RunPost(t, job, agentRuns("false"), "GITHUB_RUN_ID="+run).Task()
			var want work.TaskResult
			wanted := strings.ReplaceAll(textIn(fixture+".result.json"), "https://github.example", w.URL)
			must(t, json.Unmarshal([]byte(wanted), &want))
			// The reason is prose, and a commit that the post step makes has today's date.
			if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(want, "Reason", "SHA"), cmpopts.EquateEmpty()); diff != "" {
				t.Error(diff)
			}
			w.wantFile(got.Preserved[len(got.Preserved)-1], file[0], file[1])
		})
	}
}
