package run_test

import (
	"slices"
	"strings"
	"testing"

	"salvage/internal/testkit/inprocess"
	"salvage/internal/testkit/slow"
	"salvage/internal/text/render"
	"salvage/internal/work"
)

const deployToken = "dpl_9f8a7b6c5d4e3f2a1b0c"

// inOneJobAndTwo runs a test both ways. Run has an agent work on the task fix, and returns the last job's report.
func inOneJobAndTwo(t *testing.T, test func(t *testing.T, p *inprocess.Project, run func(agent string) work.Report)) {
	t.Run("one job", func(t *testing.T) {
		p := inprocess.OnGitHub(t)
		test(t, p, p.Run)
	})
	t.Run("two jobs", func(t *testing.T) {
		slow.Test(t)
		p := inprocess.OnGitHub(t)
		test(t, p, func(agent string) work.Report {
			first, second := p.TwoJobs("run", inprocess.Options{"command": agent})
			_, err := first.Run(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			result, err := second.Publish(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			return result.Reports[0]
		})
	})
}

// everything returns all that a new clone can fetch from the hub.
func everything(p *inprocess.Project) string {
	return p.Sh(`rm -rf "$SHARED/all"; git clone -q --mirror --no-local "$(git remote get-url origin)" "$SHARED/all"
		git -C "$SHARED/all" cat-file --batch-all-objects --batch`)
}

func TestADraftHasAFileLessItsSecret(t *testing.T) {
	slow.Test(t)
	inOneJobAndTwo(t, func(t *testing.T, p *inprocess.Project, run func(string) work.Report) {
		p.Environ = []string{"DEPLOY_TOKEN=" + deployToken}
		p.Options["verify"] = "grep -q REDACTED new.py"
		r := run(`echo "good code; token = '$DEPLOY_TOKEN'" > new.py; git add -A; git commit -qm "Use $DEPLOY_TOKEN"`)
		file := p.Hub.Git("show", "salvage/fix:new.py")
		if r.Outcome != work.Salvaged || !strings.HasPrefix(file, "good code; token = 'REDACTED") {
			t.Errorf("%s, with %q", r.Outcome, file)
		}
		if left := r.LeftOut(); !slices.Equal(left, []work.LeftOut{{Path: "new.py", Reason: "secret", Replaced: true}}) {
			t.Errorf("left out: %v", left)
		}
		if strings.Contains(everything(p), deployToken) {
			t.Error("the value is on the hub")
		}
	})
}

func TestPushProtectionCostsOnlyTheValueThatItFinds(t *testing.T) {
	slow.Test(t)
	p := inprocess.OnGitHub(t)
	p.Hub.ProtectSecret(deployToken)
	r := p.Run(`echo ok > a; printf 'good code\nlogin "dpl_%s"\n' 9f8a7b6c5d4e3f2a1b0c > new.sh; chmod +x new.sh`)
	file, mode := p.Hub.Git("show", "salvage/fix:new.sh"), p.Hub.Git("ls-tree", "salvage/fix", "new.sh")[:6]
	if r.Outcome != work.Salvaged || !strings.HasPrefix(file, "good code\nlogin \"REDACTED") || mode != "100755" {
		t.Errorf("%s, with %q of mode %s", r.Outcome, file, mode)
	}
}

func TestAProjectsOwnWordsAreNoSecret(t *testing.T) {
	slow.Test(t)
	p := inprocess.OnGitHub(t)
	p.Environ = []string{"DATABASE_URL=postgres://acme_shop:acme_shop@localhost/x", "DB_PASSWORD=acme_shop"}
	p.MoveMain("echo 'import acme_shop' > main.py")
	r := p.Run("echo ok > a; echo 'import acme_shop' > new.py; git add -A; git commit -qm 'Use acme_shop'")
	file, message := p.Hub.Git("show", "salvage/fix:new.py"), p.Hub.Git("log", "-1", "salvage/fix")
	if r.Outcome != work.Completed || file != "import acme_shop" || !strings.Contains(message, "Use acme_shop") {
		t.Errorf("%s, with %q and %q", r.Outcome, file, message)
	}
}

func TestAnIgnoredFileIsKeptAndChangesNoOutcome(t *testing.T) {
	slow.Test(t)
	const write = "mkdir -p web/src/lib; echo 'api() { :; }' > web/src/lib/api.sh; "
	for name, c := range map[string]struct {
		agent   string
		outcome work.Outcome
		verdict work.Verdict
	}{
		"it is used":    {write + "echo '. web/src/lib/api.sh' > a", work.Incomplete, work.Red},
		"it is a scrap": {write + "echo true > a", work.Completed, work.Green},
		"it is all":     {write, work.Unchanged, work.NoChanges},
	} {
		t.Run(name, func(t *testing.T) {
			inOneJobAndTwo(t, func(t *testing.T, p *inprocess.Project, run func(string) work.Report) {
				p.MoveMain("echo lib/ > .gitignore")
				p.Options["verify"], p.Options["clean_verify"] = "sh a", "auto"
				r := run(c.agent)
				if r.Outcome != c.outcome || r.Verdict != c.verdict || len(r.SideWork) != 1 {
					t.Fatalf("%s and %s, with %v", r.Outcome, r.Verdict, r.SideWork)
				}
				command := "git fetch origin " + r.SideWork[0].Ref + " && git show FETCH_HEAD"
				if text := render.Terminal(r, work.RunLinks{RepoURL: p.Hub.RepoURL}); !strings.Contains(text, command) {
					t.Errorf("the verdict lacks %q:\n%s", command, text)
				}
				if shown := p.Sh(command); !strings.Contains(shown, "+api() { :; }") {
					t.Errorf("the ref has %s", shown)
				}
			})
		})
	}
}

func TestABackupHasEditsInSubmodulesAndIgnoredFiles(t *testing.T) {
	slow.Test(t)
	p := inprocess.OnGitHub(t)
	p.MoveMain(`git init -q "$SHARED/lib"; (cd "$SHARED/lib"; echo old > x; git add x; git commit -qm Start)
		git -c protocol.file.allow=always submodule -q add "$SHARED/lib" lib; echo notes > .gitignore`)
	p.Options["setup"], p.Options["backup_interval"] = "git -c protocol.file.allow=always submodule -q update --init", "1s"
	// The agent ends, and takes it all back, only once the hub has it.
	p.Run(`echo my-edit > lib/x; echo my-notes > notes
		until [ "$(git --git-dir=` + p.Hub.Dir + ` for-each-ref | grep -c -e -shelf- -e -side-)" = 2 ]; do sleep .1; done
		echo old > lib/x; rm notes`)
	if all := everything(p); !strings.Contains(all, "my-edit") || !strings.Contains(all, "my-notes") {
		t.Error("no ref has the work")
	}
}

func TestWorkOutlivesAForcePush(t *testing.T) {
	slow.Test(t)
	for name, c := range map[string]struct {
		shallow     bool
		agent, gate string
		drafted     bool
	}{
		"a depth-1 checkout":        {true, "", "", true},
		"a full clone":              {false, "", "", true},
		"the force-push is late":    {true, "", "late", true},
		"it edits what was purged":  {true, "echo mine >> dump.sql", "", false},
		"it conflicts with the tip": {true, "echo mine > b", "", false},
	} {
		t.Run(name, func(t *testing.T) {
			inOneJobAndTwo(t, func(t *testing.T, p *inprocess.Project, run func(string) work.Report) {
				p.MoveMain("echo kept > b")
				p.MoveMain("echo purged-rows > dump.sql; echo purged > b")
				purged := p.Git("rev-parse", "HEAD")
				if c.shallow {
					p.Sh(`rm -rf .git; git clone -q --depth=1 --no-checkout "file://` + p.Hub.Dir + `" x
						mv x/.git .; rmdir x; git reset -q`)
				}
				purge := `(export GIT_DIR=` + p.Hub.Dir + `; [ -e "$SHARED/done" ] || git update-ref refs/heads/main main~
					touch "$SHARED/done"; git reflog expire --expire=now --all; git gc -q --prune=now)`
				agent := "echo ok > a; echo my-work > new\n" + c.agent + "\n"
				if c.gate == "" {
					agent += purge
				} else {
					p.Options["verify"] = purge
				}
				r := run(agent)
				all := everything(p)
				if !strings.Contains(all, "my-work") || c.gate == "" && strings.Contains(all, purged+" commit") {
					t.Errorf("the work is lost, or the purged commit is back: %s", r.Reason)
				}
				if c.gate != "" && strings.HasSuffix(t.Name(), "two_jobs") { // the job that publishes runs no gate
					if r.Delivery.Branch != "" || r.Ref == "" {
						t.Errorf("%s: %s", r.Outcome, r.Reason)
					}
				} else if drafted := r.Delivery.Branch != ""; drafted != c.drafted {
					t.Fatalf("%s: %s %v", r.Outcome, r.Reason, r.Delivery.Problems)
				} else if drafted && p.Hub.Git("rev-parse", "salvage/fix^") != p.Hub.Git("rev-parse", "main") {
					t.Errorf("the draft is not on the tip")
				} else if !drafted && (r.Verdict != work.Void || !r.Any()) {
					t.Errorf("the verdict is %s, with the conflicts %v", r.Verdict, r.Conflicts)
				}
			})
		})
	}
}

func TestOnlyTheLFSObjectsThatAreWantedAreDownloaded(t *testing.T) {
	slow.Test(t)
	for name, c := range map[string]struct{ configure, have, bytes string }{
		"all":          {"true", "art/x.bin y.bin", "12"},
		"fetchexclude": {"git config -f .lfsconfig lfs.fetchexclude 'docs, art'", "y.bin", "6"},
		"fetchinclude": {"git config -f .lfsconfig lfs.fetchinclude 'art/**'", "art/x.bin", "6"},
		"the user's own": {
			"git config -f .lfsconfig lfs.fetchexclude art; git config lfs.fetchexclude y.bin", "art/x.bin", "6",
		},
		"everything is cut": {"git config -f .lfsconfig lfs.fetchexclude '*'", "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			p := inprocess.OnGitHub(t)
			p.Write(map[string]string{
				".gitattributes": "*.bin filter=lfs\n", "art/x.bin": p.Hub.AddLFS("real x"), "y.bin": p.Hub.AddLFS("real y"),
			})
			p.MoveMain(c.configure)
			p.Run(`echo $(grep -l real art/x.bin y.bin) > "$SHARED/have"`)
			p.Want(`cat "$SHARED/have"`, c.have)
			p.Want(`sed -n 's/.*Downloaded \([0-9]*\) bytes.*/\1/p; /as pointers/p' "$SHARED/log"`, c.bytes)
		})
	}
}
