package worktree_test

import (
	"strings"
	"testing"

	"salvage/internal/testkit/slow"
)

const (
	// twoCommits has the submodule lib at the first of its two commits. The second changes a file, adds one, turns
	// a directory into a file, and is on the branch next of both repositories.
	twoCommits = `git config --global protocol.file.allow always; mkdir "$OUT/lib"; cd "$OUT/lib"; git init -q -b main
		mkdir d; echo first | tee lib d/x; commit; git switch -qc next; rm -r d; echo second | tee lib d new; commit
		git switch -q main; cd "$OLDPWD"
		` + example + `; git submodule -q add "$OUT/lib" lib; commit
		git switch -qc next; ` + moveLib + `commit; git switch -q main; git submodule -q update
		`
	moveLib   = "git -C lib checkout -q origin/next\n"
	ownCommit = "(cd lib; echo own > lib; commit)\n"
	// forget takes the first commit from the submodule's repository.
	forget = `rm .git/modules/lib/objects/$(git rev-parse HEAD:lib | sed 's,..,&/,')` + "\n"
)

func TestSubmodulesAreAtTheirRecordedCommitsForTheGates(t *testing.T) {
	t.Parallel()
	const first, second = "first\nd lib", "second\nd lib new"
	for name, c := range map[string]struct{ earlier, setup, agent, pin, sees, drift string }{
		"moved by the agent":       {agent: ownCommit + "echo more > lib/more", sees: first},
		"moved by setup":           {setup: moveLib, agent: "echo agent > lib/new", sees: first},
		"moved by an earlier step": {earlier: moveLib, sees: first},
		"moved by the commit":      {pin: "next", sees: second},
		"out of reach":             {earlier: moveLib + forget, drift: "the submodule lib is not at its recorded commit "},
		"not checked out":          {earlier: "git submodule -q deinit lib", pin: "next"},
		"inside another": {
			earlier: `mv ../repo "$OUT/outer"; mkdir "$PWD"; cd "$PWD"; git init -q; git submodule -q add "$OUT/outer" outer
				commit; git submodule -q update --init --recursive; cd outer; ` + moveLib,
			sees: first,
		},
		"excluded": {
			earlier: "git mv lib lib.excluded; commit; git -C lib.excluded checkout -q origin/next\n" +
				strings.Replace(forget, "HEAD:lib", "HEAD:lib.excluded", 1),
		},
	} {
		t.Run(name, func(t *testing.T) {
			slow.Except(t, name, "moved by the agent", "moved by the commit", "out of reach")
			t.Parallel()
			s := newSite(t, otherMount(), twoCommits+c.earlier)
			s.open()
			const heads = `find .git -regex '.*/modules/[^/]*/\(HEAD\|index\)' | sort | xargs -r cksum`
			if c.setup != "" {
				s.checkOut(s.base, c.setup)
			}
			s.sh(c.agent)
			commit, disk, repositories := s.capture().Commit, picture(t, s.dir), s.sh(heads)
			if c.pin != "" {
				commit = s.sh("git rev-parse " + c.pin)
			}
			if c.drift != "" {
				c.drift += s.sh("git rev-parse HEAD:lib")[:7]
			}
			pinned := s.pin(commit)
			same(t, "the tracked changes", c.drift, s.gate(pinned, ":"))
			if c.sees != "" {
				same(t, "the gates' view", c.sees, s.sh("git status --porcelain; cd outer || :; cd lib; cat lib; echo *"))
			}
			must(t, pinned.Unpin(t.Context()))
			same(t, "the disk after the gates", disk, picture(t, s.dir))
			same(t, "HEAD and the index of each submodule", repositories, s.sh(heads))
		})
	}
}

func TestCheckOutPutsASubmoduleBack(t *testing.T) {
	t.Parallel()
	s := newSite(t, "", twoCommits)
	s.open()
	s.sh("git -C lib switch -qc mine; " + ownCommit)
	s.checkOut(s.base, "")
	same(t, "the status, and the agent's commit", "own", s.sh("git status --porcelain; git -C lib show mine:lib"))
}
