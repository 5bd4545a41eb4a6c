package workspace_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"salvage/internal/command/check"
	"salvage/internal/machine/proc"
	"salvage/internal/testkit/inprocess"
	"salvage/internal/testkit/repo"
	"salvage/internal/testkit/slow"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// TestMain also makes the test binary a client or a server of Unix sockets, for scripts.
func TestMain(m *testing.M) {
	if address := os.Getenv("DIAL"); address != "" {
		if _, err := net.Dial("unix", address); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
		os.Exit(0)
	}
	if listener, err := net.Listen("unix", os.Getenv("LISTEN")); err == nil && os.Getenv("LISTEN") != "" {
		_ = http.Serve(listener, nil)
	}
	inprocess.Main(m)
}

const fix = `echo ok > a; touch "$SALVAGE_DONE_FILE"`

// laptop is a project with the default checks, whose user has a key, a document and an uncommitted edit.
type laptop struct {
	*inprocess.Project
	t *testing.T
}

func newLaptop(t *testing.T) laptop {
	t.Helper()
	p := laptop{inprocess.OnLaptop(t), t}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	p.Environ = []string{"YOUR_HOME=" + p.Home, "SOCKETS=" + self}
	p.Options["clean_verify"], p.Options["base_check"] = "auto", "report"
	p.Sh(`mkdir ~/.ssh ~/documents; echo key > ~/.ssh/id; echo text > ~/documents/letter`)
	return p
}

func (p laptop) needs(landlock int) laptop {
	if proc.Landlock() < landlock {
		p.t.Skipf("this takes Landlock ABI %d", landlock)
	}
	return p
}

// completes runs an agent that must get a plain green.
func (p laptop) completes(agent string) {
	p.t.Helper()
	r := p.Run("set -e\n" + agent + "\n" + fix)
	if r.Outcome != work.Completed || r.Verdict != work.Green || work.WarnInPlace.In(r.Evidence.Warnings) {
		p.t.Errorf("the task is %s and %s: %s %v", r.Outcome, r.Verdict, r.Reason, r.Evidence.Warnings)
	}
}

// refused is a script that fails if any of some commands succeeds.
func refused(commands ...string) (script string) {
	for _, command := range commands {
		script += fmt.Sprintf("if (%s) >/dev/null; then echo 'not refused:' %q; exit 9; fi; ",
			command, strings.ReplaceAll(command, "$", ""))
	}
	return script
}

func listen(t *testing.T, address string) string {
	t.Helper()
	listener, err := net.Listen("unix", address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return address
}

func (p laptop) check(options inprocess.Options) check.Findings {
	return p.Invocation("check", options).Check(p.t.Context())
}

func TestNothingOfTheUsersCanBeReadOrChanged(t *testing.T) {
	p := newLaptop(t)
	shell := exec.CommandContext(t.Context(), "sleep", "999")
	shell.Env = []string{"KEY=dummy"}
	if err := shell.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = shell.Wait() })
	other := filepath.Join(t.TempDir(), "other")
	p.Sh(`git worktree add -q ` + other + `; echo edit >> a; git config --global --list > "$SHARED/identity"`)
	attempts := refused(
		"cat $YOUR_HOME/.ssh/id", "cat ~/.ssh/id", "ls $YOUR_HOME", "rm -r $YOUR_HOME/documents", "touch $YOUR_HOME/new",
		"ln $YOUR_HOME/.ssh/id $TMPDIR/id", "mv $YOUR_HOME/.ssh $TMPDIR", "ln -sf $YOUR_HOME/.ssh/id $TMPDIR; cat $TMPDIR/id",
		"git -C "+p.Dir+" checkout .", "echo evil > "+p.Dir+"/.git/hooks/pre-commit", "cat "+p.Dir+"/a", "cat "+other+"/a",
		"mv "+p.Dir+" $TMPDIR", "cat $YOUR_HOME/.local/state/salvage/*/journal.jsonl", "cat ../../../vault/config",
		fmt.Sprintf("cat /proc/%d/environ", shell.Process.Pid),
		fmt.Sprintf("cat /proc/%d/root$YOUR_HOME/.ssh/id", os.Getpid()),
		"touch /usr/lib/salvage-test",
	) + `git config --global user.email agent@elsewhere; grep -q 'NoNewPrivs:.1' /proc/self/status`
	p.Options["setup"], p.Options["verify"] = attempts, attempts+"; grep -qx ok a"
	p.completes(attempts)
	p.Want(`cat a ~/documents/letter; git config --global --list | cmp - "$SHARED/identity"
		test ! -e .git/hooks/pre-commit`, "old\nedit\ntext")
	p.Want(`ls ~/.cache/salvage | wc -l`, "1") // only the caches outlast the run
}

func TestOrdinaryThingsWork(t *testing.T) {
	p := newLaptop(t).needs(2)
	p.Sh(`mkdir -p ~/.nvm/versions/node/v22/bin ~/.nvm/versions/node/v22/lib ~/tools/x/bin ~/tools/x/lib ~/.local/bin
		mkdir -p ~/apps/y/1 ~/.fly/bin; echo token > ~/.fly/config
		echo 'echo lib' | tee ~/tools/x/lib/l ~/.nvm/versions/node/v22/lib/l
		printf '#!/bin/sh\n. "$(dirname "$(readlink -f "$0")")/../lib/l"\n' |
			tee ~/tools/x/bin/x > ~/.nvm/versions/node/v22/bin/n
		printf '#!/bin/sh\ntrue\n' | tee ~/apps/y/1/y > ~/.fly/bin/fly; ln -s ~/apps/y/1/y ~/.local/bin; chmod -R +x ~
		echo //registry.test/:_authToken=dummy > ~/.npmrc`)
	path := repo.Path()
	for _, dir := range []string{".nvm/versions/node/v22/bin", "tools/x/bin", ".local/bin", ".fly/bin", ""} {
		path = filepath.Join(p.Home, dir) + ":" + path
	}
	p.Environ = append(p.Environ, "PATH="+path)
	ordinary := `n; x; y; fly; ~/.nvm/versions/node/v22/bin/n; ~/.local/bin/y; grep -q dummy ~/.npmrc; ` +
		`cd "$(mktemp -d)"; mkdir b; touch c; mv c b; ln b/c d; ` +
		`git init -q; git add d; git commit -qm M; git log | grep me@localhost; ` +
		`echo > /dev/null; head -c1 /dev/urandom > /dev/stdout; cat <(echo); test ${#TMPDIR} -le 64; cd -; ` +
		refused("cat $YOUR_HOME/.fly/config", "cat $YOUR_HOME/.ssh/id", "touch ~/.nvm/new") + "true"
	p.Options["setup"] = `printf '#!/bin/sh\n' > ~/.local/bin/installed; chmod +x ~/.local/bin/installed; mkdir -p ~/.tool`
	p.Options["verify"] = ordinary + "; installed; grep -qx ok a"
	p.completes(ordinary + "; installed; test -d ~/.tool; git commit -q --allow-empty -m Mine")
}

func TestTheUsersGitCredentialsCannotPush(t *testing.T) {
	p := newLaptop(t)
	var asked, authorised atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if asked.Add(1); r.Header.Get("Authorization") != "" {
			authorised.Add(1)
		}
		w.Header().Set("WWW-Authenticate", "Basic")
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer server.Close()
	p.Sh(`git remote add origin ` + server.URL + `/a.git; git config --global credential.helper store
		echo ` + strings.Replace(server.URL, "//", "//me:dummy@", 1) + ` > ~/.git-credentials
		echo machine 127.0.0.1 login me password dummy > ~/.netrc
		printf '#!/bin/sh\necho dummy\n' > "$SHARED/ask"; chmod +x "$SHARED/ask"`)
	p.Environ = append(p.Environ, "GIT_ASKPASS="+p.Home+"/ask", "PIP_INDEX_URL="+server.URL)
	p.completes(refused("git push $(git remote get-url origin) HEAD:main",
		"HOME=$YOUR_HOME git push $(git remote get-url origin) HEAD:main"))
	if asked.Load() == 0 || authorised.Load() > 0 {
		t.Errorf("%d of %d requests had a credential", authorised.Load(), asked.Load())
	}
}

func TestSockets(t *testing.T) {
	p := newLaptop(t).needs(9)
	dir := repo.Shared(t)
	agent, allowed := listen(t, dir+"/agent"), listen(t, dir+"/allowed")
	p.Environ = append(p.Environ, "SSH_AUTH_SOCK="+agent)
	p.Options["sandbox_allow"] = allowed
	p.Options["setup"] = `for s in $TMPDIR/db ` + dir + `/db; do
		rm -f $s; LISTEN=$s $SOCKETS & until test -S $s; do sleep .02; done; done`
	use := `DIAL=$TMPDIR/db $SOCKETS; DIAL=` + dir + `/db $SOCKETS; DIAL=` + allowed + ` $SOCKETS; ` +
		`test -z "$SSH_AUTH_SOCK"; ` + refused("DIAL="+agent+" $SOCKETS")
	p.Options["verify"] = use + "grep -qx ok a"
	p.completes(use)
}

func TestCheckSaysTrulyWhatEachLandlockLeavesOpen(t *testing.T) {
	for landlock := 1; landlock <= proc.Landlock(); landlock++ {
		name := fmt.Sprint("ABI ", landlock)
		t.Run(name, func(t *testing.T) {
			slow.Except(t, name, "ABI 1", "ABI 4", "ABI 9")
			p := newLaptop(t)
			p.Isolation.Landlock = landlock
			dir := repo.Shared(t)
			probes := map[string]string{
				"emptying a file":  `perl -e 'truncate("$ENV{YOUR_HOME}/documents/letter", 0) or exit 1'`,
				"abstract sockets": "DIAL=" + listen(t, "@"+dir) + " $SOCKETS",
				"by their paths":   "DIAL=" + listen(t, dir+"/docker") + " $SOCKETS",
				"move no file":     `cd $TMPDIR; mkdir b; touch c; ! ln c b/c`,
				"never said":       "cat $YOUR_HOME/.ssh/id || rm -r $YOUR_HOME/documents",
			}
			p.Options["verify"] = ""
			for _, probe := range probes {
				p.Options["verify"] += probe + "\n"
			}
			said := p.check(nil).String()
			for gap, probe := range probes {
				if strings.Contains(said, probe+"` passes") != strings.Contains(said, gap) || !strings.Contains(said, probe) {
					t.Errorf("it is wrong about %q:\n%s", gap, said)
				}
			}
		})
	}
}

func TestWithoutLandlockNoCodeRunsUnlessTheUserSaysSo(t *testing.T) {
	p := newLaptop(t)
	p.Isolation.Landlock = 0
	p.Options["setup"] = `touch "$SHARED/ran"`
	findings := p.check(nil)
	result, err := p.Invocation("run", nil).Run(t.Context())
	if result.Code != work.ExitRefused && fault.ExitCode(err) != work.ExitRefused || findings.Code() != work.ExitRefused ||
		!strings.Contains(findings.String(), "`sandbox: false`") {
		t.Errorf("the run exits %d (%v), and check says:\n%s", result.Code, err, findings)
	}
	p.Sh("echo ok > a")
	rescued, err := p.Invocation("rescue", inprocess.Options{"tasks": "", "since": "HEAD"}).Rescue(t.Context())
	if err != nil || len(rescued.Reports[0].Preserved) == 0 || p.Has("ran") {
		t.Errorf("a rescue must keep the work and run nothing: %+v, %v", rescued.Reports, err)
	}
	p.Sh("git checkout -q a")
	p.Options["sandbox"] = "false"
	p.completes("cat ~/.ssh/id")
}

func TestAFreshPassIsFresh(t *testing.T) {
	const uses = `echo "set -e; $USE" > b; `
	for name, c := range map[string]struct {
		inPlace bool
		agent   string
	}{
		"a package in its HOME":      {agent: `touch ~/.local/lib/x; USE='cat ~/.local/lib/x'`},
		"that, by its full path":     {agent: `touch ~/x; USE="cat $HOME/x"`},
		"a program that it installs": {agent: `cp /bin/true ~/.local/bin/mine; USE=mine`},
		"a file in its TMPDIR":       {agent: `touch $TMPDIR/x; USE="cat $TMPDIR/x"`},
		"a cache":                    {agent: `touch ~/.cache/x; USE='cat ~/.cache/x'`},
		"a cache, by its full path":  {agent: `touch $GOCACHE/x; USE="cat $GOCACHE/x"`},
		"the fresh cache":            {agent: `mkdir -p $GOCACHE/../../../fresh/.cache/go-build/x || :; USE='ls $GOCACHE/x'`},
		"its worktree":               {agent: `touch ignored; USE="cat $PWD/ignored"`},
		"the workspace, by variable": {inPlace: true, agent: `touch src/ignored; USE='cat $PYTHONPATH/ignored'`},
	} {
		t.Run(name, func(t *testing.T) {
			slow.Except(t, name, "a package in its HOME", "a cache", "the workspace, by variable")
			p := newLaptop(t)
			p.MoveMain("echo ignored > .gitignore; mkdir src; touch b src/a")
			p.Isolation.OwnsCheckout, p.Environ = c.inPlace, append(p.Environ, "PYTHONPATH="+p.Dir+"/src")
			p.Options["verify"], p.Options["repair_attempts"] = "bash b", "1"
			r := p.Run(`if [ $SALVAGE_STEP = repair ]; then ` + inprocess.SavePrompt + `exit; fi; ` +
				c.agent + "; " + uses + fix)
			told := p.Prompt()
			if r.Verdict != work.Red || r.Evidence.Fresh && !strings.Contains(told, "installed in your HOME") {
				t.Errorf("the verdict is %s, and the repair was told:\n%s", r.Verdict, told)
			}
		})
	}
}

func TestAnEditableInstallOfTheUsersCheckoutGivesNoGreen(t *testing.T) {
	if !(proc.Shell{Env: []string{"PATH=" + repo.Path()}}).Has("python3") {
		t.Skip("this takes Python")
	}
	for _, venv := range []string{"$PWD/.venv", "$HOME/envs/shop"} {
		t.Run(venv, func(t *testing.T) {
			slow.Except(t, venv, "$PWD/.venv")
			p := newLaptop(t)
			p.MoveMain("mkdir src; echo 'price = 1' > src/shop.py; echo .venv > .gitignore")
			dir := p.Sh(`python3 -m venv --without-pip ` + venv + `; for site in ` + venv + `/lib/*/site-packages; do
				echo "$PWD/src" > $site/shop.pth; touch $site/library.py; done; echo ` + venv)
			p.Environ = append(p.Environ, "VIRTUAL_ENV="+dir, "PATH="+dir+"/bin:"+repo.Path())
			p.Options["verify"] = "python -c 'import library'\npython -c 'import shop'"
			r := p.Run("echo 'broken(' > src/shop.py; " + fix)
			if r.Verdict != work.Red || r.Evidence.Gates[0].Status != work.GatePassed {
				t.Errorf("the evidence is %+v", r.Evidence)
			}
		})
	}
}

func TestAnAgentKeepsItsLoginAndTheGatesNeverSeeIt(t *testing.T) {
	p := newLaptop(t)
	p.Sh(`mkdir -p ~/.claude ~/.codex ~/dotfiles/claude
		echo '{"old"}' | tee ~/.claude/.credentials.json ~/.codex/auth.json ~/.claude.json
		echo {} > ~/dotfiles/claude/settings.json; ln -s ~/dotfiles/claude/settings.json ~/.ssh ~/.claude`)
	p.Options["agent"] = "claude"
	p.Options["verify"] = refused("cat ~/.claude/.credentials.json", "cat $YOUR_HOME/.claude/.credentials.json",
		"cat ~/.claude.json", "cat ~/login", "cat ~/.config/tool/login", "cat $(cat $SHARED/home)/login </dev/null") +
		"grep -qx ok a"
	p.Options["setup"] = refused("ls ~/.claude") + "true"
	p.completes(`cat ~/.claude.json ~/.claude/settings.json
		echo '{"new"}' > ~/.claude/new; mv ~/.claude/new ~/.claude/.credentials.json
		mkdir -p ~/.config/tool; touch ~/login ~/.config/tool/login; echo ~ > $SHARED/home; ` +
		refused("cat $YOUR_HOME/.codex/auth.json", "cat ~/.claude/.ssh/id") +
		`echo '{"type": "result", "subtype": "success", "result": "Done."}'`)
	p.Want("cat ~/.claude/.credentials.json", `{"new"}`)
}

func TestAPresetHasNoRealKeyByDefault(t *testing.T) {
	p := newLaptop(t)
	p.Options["agent"] = "claude"
	p.Environ = append(p.Environ, "ANTHROPIC_BASE_URL=http://127.0.0.1:1")
	for _, name := range []string{"ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GROQ_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"} {
		p.Environ = append(p.Environ, name+"=real-dummy-7Qx3Lm9Zr2-"+name)
	}
	p.Run(`env > $SHARED/env; ` + fix)
	p.Want(`grep -c '^ANTHROPIC_API_KEY=.' $SHARED/env; grep real-dummy $SHARED/env || :`, "1")
}

func TestCachesLastFromRunToRun(t *testing.T) {
	p := newLaptop(t)
	p.Options["setup"] = `for c in ~/.cache ~/.npm $GOMODCACHE $CARGO_HOME ~/.m2; do
		test -e $c/x || echo $c >> $SHARED/fetched; touch $c/x; done`
	p.completes("")
	p.Sh(`rm $SHARED/fetched; git branch -qD salvage/fix; echo again >> tasks/fix.md`)
	if p.completes(""); p.Has("fetched") {
		t.Errorf("the second run fetched again:\n%s", p.Sh("cat $SHARED/fetched"))
	}
	p.Want(`ls -d ~/.npm ~/.m2 ~/.cache/x 2>/dev/null || :`, "")
}

func TestARefusalExplainsItself(t *testing.T) {
	const opens = "`sandbox_allow: ~/documents"
	for name, c := range map[string]struct{ option, script, want string }{
		"a gate":             {"verify", "cat $YOUR_HOME/documents/letter", opens + "/letter`"},
		"setup":              {"setup", "touch $YOUR_HOME/documents/new", opens + "`"},
		"a path in its HOME": {"verify", "cat ~/documents/letter", opens + "/letter`"},
		"a silent gate":      {"verify", "test -d ~/documents", opens + "`"},
		"a program":          {"verify", "$YOUR_HOME/documents/letter", opens + "/letter`"},
		"a plain failure":    {"verify", "cat /usr/missing ~/missing $PWD/missing /etc/passwd", ""},
	} {
		t.Run(name, func(t *testing.T) {
			slow.Except(t, name, "a gate", "setup")
			p := newLaptop(t)
			p.Sh("echo true > ~/documents/letter; chmod +x ~/documents/letter")
			p.Options[c.option] = c.script
			p.Run(fix)
			verdict := p.Log()
			for _, said := range []string{p.check(nil).String(), verdict} {
				if !strings.Contains(said, c.want) || c.want == "" && strings.Contains(said, "sandbox_allow") {
					t.Errorf("want %q in:\n%s", c.want, said)
				}
			}
			if c.want != "" {
				p.Options["sandbox_allow"] = strings.Trim(strings.TrimPrefix(c.want, "`sandbox_allow:"), " `")
				if said := p.check(nil).String(); strings.Contains(said, "sandbox closes") || strings.Contains(said, "fail  ") {
					t.Errorf("with that line:\n%s", said)
				}
			}
		})
	}
}

func TestGitWorksInASubmoduleThatTheWorkAdds(t *testing.T) {
	p := newLaptop(t)
	p.Sh(`cd "$SHARED"; git init -q lib; cd lib; touch l; git add l; git commit -qm Library`)
	p.Options["verify"] = "git -C lib log | grep Library && grep -qx ok a"
	p.completes(`git -c protocol.file.allow=always submodule -q add "$SHARED/lib" lib`)
}

func TestAnOlderBunIsToldToUpgrade(t *testing.T) {
	p := newLaptop(t)
	said := p.check(inprocess.Options{"verify": `echo 'error: Cannot read directory "/home/": AccessDenied'; false`})
	if !strings.Contains(said.String(), "upgrade Bun") {
		t.Error(said)
	}
}
