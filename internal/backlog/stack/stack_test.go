package stack_test

import (
	"errors"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"salvage/internal/backlog/stack"
	"salvage/internal/git/vault"
	"salvage/internal/testkit/repo"
)

// project is a repository with the branches main and draft, and the tag upstream where the draft began.
type project struct {
	*repo.Local
	t     *testing.T
	vault *vault.Vault
}

// newProject runs three scripts: on main before the draft, on the draft, and on main afterwards. In each, `save`
// commits.
func newProject(t *testing.T, before, draft, after string) *project {
	t.Parallel()
	p := &project{t: t, Local: repo.New(t, map[string]string{"a": "old\n", "notes": "one\n", "logo.png": "\x00old"})}
	script := strings.Join([]string{
		`save() { git add -A; git commit -q --allow-empty -m "${1:-Work}"; }`,
		"git config user.name Me; git config user.email me@localhost",
		before, "git tag upstream; git switch -qc draft", draft, "save 'Fix\n\nSalvage-Task: fix'; git switch -q main", after,
	}, "\n")
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = p.Dir, append(p.Env(), "PATH="+repo.Path())
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	git, err := vault.NewGit(cmd.Env)
	p.must(err)
	source, err := git.Inspect(t.Context(), p.Dir)
	p.must(err)
	p.vault, err = vault.Create(t.Context(), git, t.TempDir(), source, vault.Remote{URL: source.CommonDir})
	p.must(err)
	return p
}

func (p *project) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p *project) tip() string { return p.Git("rev-parse", "main") }

func (p *project) work() stack.Work {
	return stack.Work{Head: p.Git("rev-parse", "draft"), Upstream: p.Git("rev-parse", "upstream")}
}

// files spells a tree's files other than the logo as NAME=CONTENT.
func (p *project) files(tree string) string {
	entries, err := p.vault.Read().Files(p.t.Context(), tree)
	p.must(err)
	var all []string
	for name := range entries {
		if name != "logo.png" {
			all = append(all, name+"="+strings.TrimSpace(string(p.vault.Read().File(p.t.Context(), tree, name))))
		}
	}
	slices.Sort(all)
	return strings.Join(all, " ")
}

const (
	fix     = "echo ok > a"
	addDump = "echo rows > dump.sql; save"
)

func TestWorkIsOnlyItsOwnChanges(t *testing.T) {
	for name, c := range map[string]struct {
		before, draft, after string
		files                string
		rewritten, upToDate  bool
	}{
		"the target has not moved": {draft: fix, files: "a=ok notes=one", upToDate: true},
		"it has moved on":          {draft: fix, after: "echo two > notes; save", files: "a=ok notes=two"},
		"its last commit was dropped": {
			before: addDump, draft: fix, after: "git reset -q --hard HEAD~", files: "a=ok notes=one", rewritten: true,
		},
		"dropped, and others followed": {
			before: addDump, draft: fix, after: "git reset -q --hard HEAD~; echo two > notes; save",
			files: "a=ok notes=two", rewritten: true,
		},
		"amended": {
			before: "echo secret > notes; save", draft: fix, after: "echo clean > notes; git commit -qa --amend -m Clean",
			files: "a=ok notes=clean", rewritten: true,
		},
		"its very first commit was amended": {
			draft: fix, after: "git rm -q notes; git commit -q --amend -m Again", files: "a=ok", rewritten: true,
		},
		"a person merged the target into the draft": {
			draft: fix, after: "echo two > notes; save; git switch -q draft; git merge -q main -m Merge; git switch -q main; " +
				"echo three > notes; save",
			files: "a=ok notes=three",
		},
		"a person merged the rewritten target into the draft": {
			before: addDump, draft: fix,
			after: "git reset -q --hard HEAD~; echo two > notes; save; git switch -q draft; git merge -q main -m Merge; " +
				"git switch -q main; echo three > notes; save",
			files: "a=ok notes=three", rewritten: true,
		},
		"a person rebased the draft": {
			before: addDump, draft: fix,
			after: "git reset -q --hard HEAD~; echo two > notes; save; git rebase -q --onto main upstream draft",
			files: "a=ok notes=two", upToDate: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, c.before, c.draft, c.after)
			got, err := stack.Combine(t.Context(), p.vault, p.work(), p.tip())
			p.must(err)
			if files := p.files(got.Tree); files != c.files || got.Any() {
				t.Errorf("the result has %q and the conflicts %q, want %q", files, got.Conflicting, c.files)
			}
			if got.Rewritten() != c.rewritten || got.UpToDate != c.upToDate {
				t.Errorf("rewritten is %t, and up to date %t", got.Rewritten(), got.UpToDate)
			}
		})
	}
}

func TestUnrelatedWorkNeedsAnUpstream(t *testing.T) {
	p := newProject(t, "", fix, "git commit -q --amend -m Again")
	_, err := stack.Combine(t.Context(), p.vault, stack.Work{Head: p.work().Head}, p.tip())
	if !errors.Is(err, stack.ErrUnrelated) {
		t.Errorf("got %v", err)
	}
}

func TestConflictsThatShowInNoMarkersAreNamed(t *testing.T) {
	for name, c := range map[string]struct{ draft, after, conflicting, unmarked string }{
		"text":                {"echo mine > notes", "echo theirs > notes", "notes", ""},
		"text, and a mode":    {"echo mine > notes", "echo theirs > notes; chmod +x notes", "notes", ""},
		"added twice":         {"echo mine > b", "echo theirs > b", "b", ""},
		"binary":              {`printf '\0mine' > logo.png`, `printf '\0theirs' > logo.png`, "logo.png", "logo.png"},
		"deleted, and edited": {"rm notes", "echo two > notes", "notes", "notes"},
		"edited, and deleted": {"echo two > notes", "rm notes", "notes", "notes"},
		"two modes":           {"echo same > b; chmod +x b", "echo same > b", "b", "b"},
		"two modes and texts": {"echo mine > b; chmod +x b", "echo theirs > b", "b", "b"},
		"two links":           {"ln -s a link", "ln -s notes link", "link", "link"},
		"two renames":         {"mv notes mine", "mv notes theirs", "mine notes theirs", "mine notes theirs"},
		"renamed and deleted": {"mv notes mine", "rm notes", "mine", "mine"},
		"one of each": {
			`echo mine > notes; printf '\0mine' > logo.png`, `echo theirs > notes; printf '\0theirs' > logo.png`,
			"logo.png notes", "logo.png",
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, "", c.draft, c.after+"; save")
			update, err := stack.MergeTarget(t.Context(), p.vault, p.work().Head, p.work(), p.tip())
			p.must(err)
			conflicting, unmarked := strings.Join(update.Conflicting, " "), strings.Join(update.Unmarked, " ")
			if conflicting != c.conflicting || unmarked != c.unmarked || update.Commit == "" {
				t.Errorf("got %+v", update)
			}
		})
	}
}

func TestAnUpdateThatHasNothingToMerge(t *testing.T) {
	p := newProject(t, "", fix, fix+"; save")
	update, err := stack.MergeTarget(t.Context(), p.vault, p.work().Head, p.work(), p.tip())
	if err != nil || !update.AllInTarget || update.Commit != "" {
		t.Errorf("got %+v and %v", update, err)
	}
}

func TestRevertedWorkIsToldFromEditedWork(t *testing.T) {
	const (
		squash = "git merge -q --squash draft; git commit -qC draft; "
		revert = "git revert --no-edit HEAD; "
		edit   = "echo edited > a; save; "
	)
	for name, c := range map[string]struct {
		after    string
		reverted bool
	}{
		"merged":                    {squash, false},
		"edited since":              {squash + edit, false},
		"partly undone":             {squash + "rm b; save", false},
		"changed as it was merged":  {edit + "echo adapted > a; save 'Fix\n\nSalvage-Task: fix'", false},
		"reverted":                  {squash + revert, true},
		"undone by hand":            {squash + "rm b; echo old > a; save", true},
		"reverted, and edited":      {squash + revert + edit, true},
		"fast-forwarded, reverted":  {"git merge -q draft; " + revert, true},
		"the revert was reverted":   {squash + revert + revert + edit, false},
		"a merge commit's reversal": {"git merge -q --no-ff -m Merge draft; git revert -m 1 --no-edit HEAD", true},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, "", fix+"; echo new > b", c.after)
			held, err := stack.Holds(t.Context(), p.vault, p.tip(), "fix", p.work())
			p.must(err)
			reverted, err := stack.Reverted(t.Context(), p.vault, p.tip(), "fix", p.work())
			p.must(err)
			if !held.All || reverted != c.reverted {
				t.Errorf("it is held %+v, and reverted is %t", held, reverted)
			}
		})
	}
}
