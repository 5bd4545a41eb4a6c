package workspace_test

import (
	"strings"
	"testing"

	"salvage/internal/testkit/inprocess"
	"salvage/internal/testkit/slow"
	"salvage/internal/work"
)

const password = "7Qx3Lm9Zr2-dummy-Vt8Kp4"

// withSubmodule gives the project `lib`, which has a tag, a test and the submodule `inner`.
func (p laptop) withSubmodule() {
	p.Sh(`git config --global protocol.file.allow always; cd "$SHARED"; git init -q inner; git init -q lib
		(cd inner; touch i; git add i; git commit -qm Inner)
		cd lib; echo 'grep -qx ok a' > test; git submodule -q add ../inner; git add test
		git commit -qm Library; git tag -am v2 v2`)
	p.MoveMain(`git submodule -q add "$SHARED/lib" lib; git submodule -q update --init --recursive`)
}

func TestCheckoutsHaveTheUsersTagsAndSubmodules(t *testing.T) {
	const uses = `git describe | grep ^v1 && git -C lib describe | grep -x v2 && test -e lib/inner/i && ` +
		`git submodule status | grep '^ ' && git diff --quiet -- lib`
	for _, name := range []string{"on a laptop", "in a linked worktree", "on a runner"} {
		t.Run(name, func(t *testing.T) {
			slow.Except(t, name, "on a laptop")
			p := newLaptop(t)
			p.withSubmodule()
			p.Sh("git tag -am v1 v1")
			switch name {
			case "on a runner":
				p.Isolation.OwnsCheckout = true
			case "in a linked worktree":
				p.Sh(`mv "$PWD" "$SHARED/main"; cd "$SHARED/main"; git checkout -q --detach
					git worktree add -q ` + p.Dir + ` main
					cd ` + p.Dir + `; git submodule -q update --init --recursive`)
			default:
				p.Sh("echo false > lib/test") // an edit that is not committed stays the user's
			}
			p.Options["setup"], p.Options["verify"] = "git submodule update --init --recursive", uses+" && sh lib/test"
			p.completes(uses + "; git -C lib fetch -q")
			p.Want("git diff --name-only main salvage/fix", "a")
		})
	}
}

func TestWorkThatBreaksATestInASubmoduleIsRed(t *testing.T) {
	p := newLaptop(t)
	p.withSubmodule()
	p.Options["verify"] = `for t in lib/tes*; do test ! -e "$t" || sh "$t"; done`
	if r := p.Run(`echo wrong > a; echo true > lib/test; touch "$SALVAGE_DONE_FILE"`); r.Verdict != work.Red {
		t.Errorf("the verdict is %s", r.Verdict)
	}
	p.Want("cat lib/test", "grep -qx ok a")
}

func TestCopiedFilesAreNeverWorkAndTheirSecretsReachNoRef(t *testing.T) {
	for _, name := range []string{"on a laptop", "on a runner"} {
		t.Run(name, func(t *testing.T) {
			slow.Except(t, name, "on a laptop")
			p := newLaptop(t)
			p.Isolation.OwnsCheckout = name == "on a runner"
			p.MoveMain(`printf '.env\nconfig\n' > .gitignore; echo A= > .env.example`)
			p.Sh(`mkdir -p config/keys; echo MODE=test > .env; echo 'password: ` + password + `' > config/db.yml
				echo 9f8e7d6c5b4a39281706f5e4d3c2b1a0 > config/keys/master.key`)
			p.Options["copy_files"] = ".env*\nconfig/"
			p.Options["verify"] = "grep -qx MODE=test .env && test -s config/keys/master.key && grep -qx ok a"
			r := p.Run(`cat config/db.yml config/keys/* > notes; echo B= >> .env.example; echo MODE=mine > .env
				: > .gitignore; git add -f .env config; git commit -qm Mine; ` + fix)
			if r.Verdict != work.Green || r.Outcome != work.Salvaged || work.WarnInPlace.In(r.Evidence.Warnings) {
				t.Errorf("the task is %s and %s: %v", r.Outcome, r.Verdict, r.Evidence.Warnings)
			}
			p.Want("git diff --name-only main salvage/fix", ".env.example\n.gitignore\na\nnotes")
			p.Want(`git log -p --glob=refs/salvage salvage/fix | grep -c -e `+password+` -e 9f8e7d6c5b4a -e MODE=mine || :`, "0")
		})
	}
}

func TestEachTaskGetsTheUsersCopyAndTooMuchIsRefused(t *testing.T) {
	slow.Test(t)
	p := newLaptop(t)
	p.MoveMain("echo Too > tasks/second.md")
	p.Sh(`echo MODE=test > ~/documents/env; ln -s ~/documents/env .env`)
	p.Options["copy_files"], p.Options["tasks"] = ".env", "tasks/*.md"
	p.Options["command"] = `set -e; grep -qx MODE=test .env; echo MODE=mine > .env; ` + fix
	result, err := p.Invocation("run", nil).Run(t.Context())
	if err != nil || len(result.Reports) != 2 || result.Reports[1].Outcome != work.Completed {
		t.Errorf("%v: %+v", err, result)
	}
	p.Want("cat .env; git diff --name-only main salvage/second", "MODE=test\na")
	p.Sh("truncate -s 65M large")
	if findings := p.check(inprocess.Options{"copy_files": "large"}); findings.Code() != work.ExitRefused ||
		!strings.Contains(findings.String(), "64 MiB") {
		t.Error(findings)
	}
}

func TestAFailureOnTheBaseNamesTheIgnoredFileThatItMayNeed(t *testing.T) {
	for name, c := range map[string]struct{ option, script, want string }{
		"a silent gate":  {"verify", "false", "need .env, which git ignores and only your checkout has; `copy_files: .env`"},
		"a file by name": {"setup", "cat config/local.json", "need .env, config/local.json, which"},
	} {
		t.Run(name, func(t *testing.T) {
			slow.Except(t, name, "a silent gate")
			p := newLaptop(t)
			p.MoveMain(`printf '.env\nlocal.json\n*.log\n' > .gitignore; mkdir config; touch config/a`)
			p.Sh("touch .env config/local.json other.log")
			p.Options[c.option] = c.script
			p.Run(fix)
			for _, said := range []string{p.Log(), p.check(nil).String()} {
				if !strings.Contains(said, c.want) {
					t.Errorf("want %q in:\n%s", c.want, said)
				}
			}
		})
	}
}
