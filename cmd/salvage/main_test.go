package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"salvage/internal/machine/proc"
	"salvage/internal/testkit/repo"
	"salvage/internal/testkit/slow"
)

func TestMain(m *testing.M) {
	proc.Init()
	testscript.Main(m, map[string]func(){"salvage": main})
}

// TestScripts runs the command line as it is typed. Each script starts in a repository made of its files under repo/.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			script := strings.TrimPrefix(filepath.Base(env.WorkDir), "script-")
			if !slow.Enabled && (script == "morning" || script == "merge" || script == "habits") {
				env.T().Skip("slow: run it with -tags slow")
			}
			program, err := exec.LookPath("salvage")
			env.Setenv("PATH", filepath.Dir(program)+":"+repo.Path())
			env.Setenv("HOME", env.WorkDir+"/home")
			env.Setenv("GIT_CONFIG_NOSYSTEM", "1")
			env.Cd = env.WorkDir + "/repo"
			commit := exec.Command("sh", "-c",
				"git init -q -b main && git add -A && git -c user.name=M -c user.email=m@localhost commit -qm Start")
			commit.Dir, commit.Env = env.Cd, env.Vars
			return errors.Join(err, os.Mkdir(env.Getenv("HOME"), 0o700), commit.Run())
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	})
}

// exits runs a command that must end with the given code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		exit, ok := errors.AsType[*exec.ExitError](err)
		if !ok {
			ts.Check(err)
		}
		code = exit.ExitCode()
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}
