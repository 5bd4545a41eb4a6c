package sandbox

import (
	"slices"
	"strings"
	"testing"

	"salvage/internal/machine/home"
	"salvage/internal/machine/proc"
)

func TestWhatEachRoleMayDo(t *testing.T) {
	const state = "/home/me/state"
	l := layout{
		closed:    []string{"/home/me", "/tmp/me/project", "/dev"},
		temporary: []string{"/tmp", "/var/tmp"}, readable: []string{"/home/me/.nvm"}, sockets: []string{"/run/nscd"},
		allowed: []string{"/home/me/data", "/dev/null"}, homes: "/home/me/.cache/run", caches: "/home/me/.cache/project",
	}
	folders := map[string]string{
		"/": "dev home run tmp usr var", "/home": "me other", "/tmp": "me shared", "/tmp/me": "project notes",
	}
	worktree, fresh := Checkout{Dir: state + "/work"}, Checkout{Dir: state + "/fresh", Fresh: true}
	linked := Checkout{Dir: state + "/linked", Fresh: true, LinksInto: worktree.Dir}
	fresh.Borrows = []string{worktree.Dir + "/.git/modules/lib/objects"}
	columns := []struct {
		Checkout
		Role
	}{{worktree, Agent}, {worktree, Gates}, {fresh, Gates}, {fresh, Agent}, {linked, Gates}, {linked, Agent}}

	for path, want := range map[string]string{
		// The columns: the agent, its gates, a fresh pass, a judge, and those two with links to earlier files.
		"/usr/bin/git":        "r r r r r r",
		"/home/other/public":  "r r r r r r",
		"/run/docker.sock":    "r r r r r r",
		"/run/nscd/socket":    "rc rc rc rc rc rc",
		"/dev/null":           "rwc rwc rwc rwc rwc rwc",
		"/dev/sda":            "- - - - - -",
		"/var/tmp/new":        "rw rw rw rw rw rw",
		"/tmp/shared/new":     "rw rw rw rw rw rw",
		"/tmp/me/notes":       "rw rw rw rw rw rw",
		"/tmp/me/project/a":   "- - - - - -",
		"/tmp/new":            "- - - - - -",
		"/home/me":            "- - - - - -",
		"/home/me/.ssh/id":    "- - - - - -",
		"/home/me/.nvm/node":  "r r r r r r",
		"/home/me/data/a":     "rwc rwc rwc rwc rwc rwc",
		state + "/journal":    "- - - - - -",
		state + "/other-task": "- - - - - -",
		worktree.Dir:          "rwc rwc - - rwc r",
		fresh.Borrows[0]:      "rwc rwc r r rwc r",
		fresh.Dir:             "- - rwc rwc - -",

		l.quarters(worktree.Dir, Agent): "rwc - - - - -",
		l.quarters(worktree.Dir, Gates): "rwc rwc - - - -",
		l.quarters(fresh.Dir, Gates):    "- - rwc rwc - -",
		l.quarters(fresh.Dir, Agent):    "- - - rwc - -",
		l.caches + "/worktree":          "rwc rwc - rwc - rwc",
		l.caches + "/fresh":             "- - rwc r rwc r",
		l.caches + "/fresh.lent":        "- - - - - -",
	} {
		var got []string
		for _, column := range columns {
			var access proc.Access
			entries := func(dir string) []string { return strings.Fields(folders[dir]) }
			for _, rule := range l.rules(column.Checkout, column.Role, entries) {
				if home.Within(path, rule.Path) {
					access |= rule.Access
				}
			}
			got = append(got, []string{"-", "r", "w", "rw", "c", "rc", "wc", "rwc"}[access])
		}
		if !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%s: %v, want %s", path, got, want)
		}
	}
}
