package verify

import (
	"flag"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"salvage/internal/git/vault"
	"salvage/internal/testkit/repo"
	"salvage/internal/work"
)

var clone = flag.String("history", "", "a clone whose last 200 commits BenchmarkAlarms reads")

// BenchmarkAlarms prints the warnings that need no gates, for each commit of a real project, for a person to read.
func BenchmarkAlarms(b *testing.B) {
	if *clone == "" {
		b.Skip("name a clone with -history")
	}
	env := []string{"PATH=" + repo.Path(), "GIT_CONFIG_NOSYSTEM=1"}
	list := exec.CommandContext(b.Context(), "git", "rev-list", "--no-merges", "--min-parents=1", "-200", "HEAD")
	list.Dir, list.Env = *clone, env
	commits, listErr := list.Output()
	git, err := vault.NewGit(env)
	if listErr != nil || err != nil {
		b.Fatal(listErr, err)
	}
	verifier := &Verifier{Vault: vault.Open(git, filepath.Join(*clone, ".git"), vault.Source{}, vault.Remote{})}
	for commit := range strings.FieldsSeq(string(commits)) {
		t := &trial{Verifier: verifier, Request: Request{Base: commit + "~", Commit: commit}}
		t.changes, err = t.readChanges(b.Context(), t.Request)
		if err != nil {
			b.Fatal(err)
		}
		e, _ := t.withWarnings(b.Context(), work.Evidence{Gates: []work.GateRun{{}}}, nil) // it fails only if cancelled
		for _, warning := range e.Warnings {
			fmt.Printf("%.7s %s: %s\n", commit, warning.Kind, warning.Detail)
		}
	}
}
