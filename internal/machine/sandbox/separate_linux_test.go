package sandbox

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// separated is a job that belongs to a runner's user, with the secrets of its temp folder to close.
func separated(t *testing.T) *job {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Skip("the separate user takes root")
	}
	j := newJob(t)
	j.must(&Sandbox{}, `git config -f ../temp/credentials http.extraheader '`+header+`'
			git config include.path ../../temp/credentials
		mkdir ../temp/commands; touch ../temp/tool ../temp/commands/env ../socket; chmod 666 ../temp/commands/env ../socket
		chown -hR 1001:1001 ..; chown 5:6 file; chmod 700 ..`)
	j.Separate = true
	for _, name := range []string{"temp/commands", "socket", "missing"} {
		j.Close = append(j.Close, filepath.Join(j.root, name))
	}
	return j
}

func TestTheSeparateUserHasTheWorkspaceAndNothingClosed(t *testing.T) {
	j := separated(t)
	// A list that was there must come back as it was.
	check(t, plan(j.Close[1:], nil)[0].apply(4242))
	before := j.state()
	box := j.enter()
	j.must(box, `test "$(id -u)" != 0; echo more >> file; echo code > file; git rev-parse --git-dir
			touch ~/a "$RUNNER_TEMP/a"; cat ../temp/tool`)
	for _, closed := range []string{
		"cat ../temp/credentials", ": >> ../temp/commands/env", "ls ../temp/commands", ": >> ../socket",
		"ls ..", "cat " + j.UndoFile,
	} {
		if out, ok := j.run(box, closed); ok || !strings.Contains(out, "Permission denied") {
			t.Errorf("%s was not denied: %s", closed, out)
		}
	}
	j.leave(before)
}

func TestAClosedFolderOnTheWayToTheWorkspaceCannotBeListed(t *testing.T) {
	j := separated(t)
	check(t, os.Chmod(j.root, 0o755))
	j.Close = append(j.Close, j.root)
	before := j.state()
	box := j.enter()
	j.must(box, `cat "$PWD/file"; ! ls ..`)
	j.leave(before)
}

func TestNewFilesGoToTheWorkspacesOwnerWithoutPrivilege(t *testing.T) {
	j := separated(t)
	want := j.state()
	j.must(j.enter(), "umask 022; touch new; chmod 4755 new; ln -s ../temp/tool link")
	j.must(&Sandbox{}, "chown 9:9 ../temp/tool")
	maps.Copy(want, map[string]string{
		"workspace/new": "{1001 1001} -rwxr-xr-x  ", "workspace/link": "{1001 1001} Lrwxrwxrwx  ",
		"temp/tool": j.state()["temp/tool"],
	})
	j.leave(want)
}

func TestObjectsThatTheVaultSharesStayOutOfReach(t *testing.T) {
	j := separated(t)
	j.must(&Sandbox{}, "cd .git/objects; echo object > shared; chown 1001:1001 shared; ln shared ../../../temp/vault")
	before := j.state()
	if out, ok := j.run(j.enter(), "chmod u+w .git/objects/shared || echo spoiled > .git/objects/shared"); ok {
		t.Errorf("the agent could write to the vault's object: %s", out)
	}
	j.leave(before)
}

func TestLeavePassesOverAClosedPathThatIsGone(t *testing.T) {
	j := separated(t)
	check(t, plan(j.Close[1:], nil)[0].apply(4242))
	want := j.state()
	j.enter()
	check(t, os.Remove(j.Close[1]))
	delete(want, "socket")
	j.leave(want)
}
