package journeys

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/repo"
	"salvage/internal/testkit/slow"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

// moves are what the scripted agent draws from. FILE is one of a few names, and N is new each time.
// A move that git refuses is part of the script too.
var moves = []string{
	"put FILE", "put FILE", "put FILE", "put FILE; git add FILE", "put FILE; git add -A; git commit -m x",
	"put FILE; git add FILE; put FILE; git stash", "put FILE; git stash -u", "git stash pop", "git commit -am x",
	"git switch -c bN", "git switch -c bN; put FILE; git add -A; git commit -m x; git switch -", "git switch -",
	"git switch --detach", "git branch bN", "git merge --no-edit $(git branch --format='%(refname)' | head -1)",
	"git worktree add .agent/wN && cd .agent/wN; put FILE", "git worktree add wN && cd wN; put FILE",
	"git worktree add $AWAY/wN && cd $AWAY/wN; put FILE", `cd "$GITHUB_WORKSPACE"`, `cd "$GITHUB_WORKSPACE"`,
	"put N.log; git add -f N.log", "put N.log", "git mv FILE mN", "rm FILE", "git rm --cached FILE", "git reset HEAD~",
	"git pack-refs --all", "put N.tmp", "put N.key; echo $MY_API_KEY >> N.key", "put N.bin",
}

// takesStock has the agent print, by git's own account, each content that it leaves anywhere.
const takesStock = `cd "$GITHUB_WORKSPACE"
	{ git worktree list --porcelain | sed -n 's/^worktree //p' | while read -r dir; do
		(cd "$dir" && git ls-files -z --cached --others --exclude-standard | xargs -0 cat); done
	for tip in $(git branch --format='%(objectname)') $(git stash list --format='%H %H^2 %H^3'); do
		git grep -h content- "$tip"; done; } 2>/dev/null > "$AWAY/stock"; echo stocked$((1+1))`

var seeds = flag.Int("seeds", 10, "how many scripts TestNoEndingLosesWorkWhereverItLies tries")

var content = regexp.MustCompile(`content-\d+ of (\S+)`)

func scriptOf(draw *rand.Rand) string {
	script := `n=0; put() { mkdir -p "$(dirname "$1")"; echo "content-$((++n)) of $1" > "$1"; }` + "\n"
	for n := range 6 + draw.IntN(10) {
		file := []string{"a", "b", "dir/c"}[draw.IntN(3)]
		move := strings.NewReplacer("FILE", file, "N", fmt.Sprint(n)).Replace(moves[draw.IntN(len(moves))])
		script += "{ " + move + "; } || :\n"
	}
	return script
}

func TestNoEndingLosesWorkWhereverItLies(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	endings := []string{"finished", "failed", "stalled", "cancelled", "killed"}
	for seed := range *seeds {
		ending := endings[seed%len(endings)]
		t.Run(fmt.Sprint(seed, " ", ending), func(t *testing.T) {
			w := newWorld(t, hub.Files{".gitignore": ".agent/\n*.log\n", ".gitattributes": lfsRule, "b": "old\n"})
			draw, away := rand.New(rand.NewPCG(uint64(seed), 0)), repo.Shared(t)
			script := "AWAY=" + away + "\n" + scriptOf(draw)
			t.Log(script)
			inputs := stage.Inputs{
				"exclude": "*.tmp", "verify": []string{"true", "false"}[draw.IntN(2)], "max_attempts": "2",
			}
			script = `[ "$SALVAGE_ATTEMPT" = 1 ] || exit 1` + "\n" + script + takesStock + "\n"
			switch ending {
			case "failed":
				script += "exit 1"
			case "stalled":
				script, inputs["stall_timeout"] = script+hang, "3s"
			case "cancelled", "killed":
				script += hang
			}
			step := stage.StartStep(t, w.nightly(), agentRuns(script, inputs), "MY_API_KEY=a-dummy-key-of-this-test")
			if signal, sent := map[string]syscall.Signal{"cancelled": syscall.SIGINT, "killed": syscall.SIGKILL}[ending]; sent {
				step.Await("stocked2").Signal(signal)
			}
			if step.Wait(); ending == "killed" {
				step.Post()
			}
			w.wantAllKept(step, away)
		})
	}
}

// wantAllKept looks for each content of the agent's stock.
func (w world) wantAllKept(step *stage.Step, away string) {
	task := step.Task()
	if task.Bundle != "" {
		w.Git("fetch", task.Bundle, "refs/*:refs/bundled/*")
	}
	kept := w.Git("log", "--all", "--patch", "--text", "--format=")
	wantNoText(w.t, kept, "a-dummy-key-of-this-test")
	const search = `grep -rhs content- "$0" "$1"/w*/
		git -c safe.directory='*' -C "$0/workspace" cat-file --batch-all-objects --batch`
	cmd := exec.Command("sh", "-c", search, filepath.Dir(step.Job.Workspace), away)
	cmd.Env = []string{"PATH=" + repo.Path()}
	onDisk, _ := cmd.Output() // what it does not find is reported below
	for _, match := range content.FindAllStringSubmatch(textIn(away, "stock"), -1) {
		text, name := match[0]+"\n", match[1]
		inLFS := w.HasLFS(text) && strings.Contains(kept, strings.Split(hub.LFSPointer(text), "\n")[1])
		named := slices.ContainsFunc(task.LeftOut, func(l work.LeftOut) bool { return path.Base(l.Path) == name })
		if !strings.Contains(kept+"\n", text) && !inLFS && (!named || !strings.Contains(string(onDisk), text)) {
			w.t.Errorf("%s is lost; left out are %v", match[0], task.LeftOut)
		}
	}
}
