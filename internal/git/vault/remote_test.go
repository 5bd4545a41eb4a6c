package vault_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"salvage/internal/git/vault"
	"salvage/internal/testkit/hub"
)

const ref = "refs/salvage/fix/1"

var fix = map[string]string{"a": "ok\n"}

func TestPushHoldsALease(t *testing.T) {
	h := newHub(t)
	f := onHub(t, h)
	worked, theirs := f.commit(f.base, fix), h.Commit("salvage/fix", hub.Files{"a": "theirs\n"})
	branch := vault.Update{Ref: "refs/heads/salvage/fix", New: worked}
	done, err := f.Push(t.Context(), vault.Update{Ref: ref, New: worked}, branch)
	failure, ok := errors.AsType[*vault.PushError](err)
	if !ok || !done[ref] {
		t.Fatalf("got %v and %v, want one ref pushed and one refused", done, err)
	}
	same(t, "the refs that moved", []string{"refs/heads/salvage/fix"}, failure.Moved)
	same(t, "their branch", theirs, h.Tip("salvage/fix"))

	_, err = f.Push(t.Context(), vault.Update{Ref: ref, Old: worked})
	must(t, err)
	same(t, "the refs after deleting", map[string]string{}, h.Refs(ref))
}

func TestPushSurvivesALostAnswer(t *testing.T) {
	h := newHub(t)
	f := onHub(t, h)
	worked := f.commit(f.base, fix)
	h.Once(hub.Of(hub.Push), hub.Fault{After: true, Status: http.StatusBadGateway})
	done, err := f.Push(t.Context(), vault.Update{Ref: ref, New: worked})
	must(t, err)
	same(t, "what is done", map[string]bool{ref: true}, done)
	same(t, "the remote's ref", map[string]string{ref: worked}, h.Refs(ref))
	if found := sh(t, f.dir, "grep -rl '"+hub.Token+"' . || true"); found != "" {
		t.Errorf("the token is in %s", found)
	}
}

// The remote keeps each push as a pack, whose objects can then be counted.
func TestPushSendsOnlyTheWorkAfterTheRemoteMovedOn(t *testing.T) {
	const record = "refs/salvage/fix/records/1"
	for _, depth := range []string{"--depth=1", "--single-branch"} {
		movedOn := func(t *testing.T) (h *hub.Hub, f fixture, note string) {
			h, dir := newHub(t), t.TempDir()
			sh(t, dir, "git clone -q "+depth+" file://"+h.Dir+" .")
			f = newFixture(t, dir, remoteOf(h))
			h.Commit(hub.DefaultBranch, hub.Files{"b": "landed\n"})
			note, err := f.EmptyCommit(t.Context(), "A record\n")
			must(t, err)
			return h, f, note
		}
		t.Run(depth+" after a record", func(t *testing.T) {
			h, f, note := movedOn(t)
			_, err := f.Push(t.Context(), vault.Update{Ref: record, New: note})
			must(t, err)
			h.Git("config", "receive.unpackLimit", "1")
			_, err = f.Push(t.Context(), vault.Update{Ref: ref, New: f.commit(f.base, fix)})
			must(t, err)
			if counts := h.Git("count-objects", "-v"); !strings.Contains(counts, "in-pack: 3\n") {
				t.Errorf("want one commit, one tree and one blob:\n%s", counts)
			}
		})
		t.Run(depth+" with a record", func(t *testing.T) {
			h, f, note := movedOn(t)
			h.Git("config", "receive.unpackLimit", "1")
			work := vault.Update{Ref: ref, New: f.commit(f.base, fix)}
			done, err := f.Push(t.Context(), vault.Update{Ref: record, New: note}, work)
			must(t, err)
			same(t, "the refs that moved", map[string]bool{record: true, ref: true}, done)
			if counts := h.Git("count-objects", "-v"); !strings.Contains(counts, "in-pack: 5\n") {
				t.Errorf("want the work's commit, tree and blob, and the record with its empty tree:\n%s", counts)
			}
		})
	}
}

func TestNotesAndWorkComeBackInAnotherJob(t *testing.T) {
	h := newHub(t)
	f := onHub(t, h)
	worked, want := f.commit(f.base, fix), map[string]string{}
	updates := []vault.Update{{Ref: ref, New: worked}}
	for i := range 3 {
		name := fmt.Sprint("refs/salvage/fix/records/", i)
		want[name] = fmt.Sprintf("Record\n\n# %d\n", i)
		note, err := f.EmptyCommit(t.Context(), want[name])
		must(t, err)
		updates = append(updates, vault.Update{Ref: name, New: note})
	}
	_, err := f.Push(t.Context(), updates...)
	must(t, err)
	h.Git("fsck", "--strict")
	landed := h.Commit(hub.DefaultBranch, hub.Files{"b": "landed\n"})

	later := onHub(t, h)
	refs, err := later.RemoteRefs(t.Context(), "refs/salvage/fix/records/*")
	must(t, err)
	notes, err := later.Messages(t.Context(), refs)
	must(t, err)
	same(t, "the notes", want, notes)
	must(t, later.EnsureCommit(t.Context(), worked, ref, 2))
	fork, err := later.FetchForkPoint(t.Context(), worked, landed)
	must(t, err)
	same(t, "the fork point", f.base, fork)
}

func TestPartialCloneFetchesBlobsWithTheCredential(t *testing.T) {
	h, dir := newHub(t), t.TempDir()
	first := h.Tip(hub.DefaultBranch)
	h.Commit(hub.DefaultBranch, hub.Files{"a": "newer\n"})
	sh(t, dir, "git clone -q --filter=blob:none file://"+h.Dir+" .")
	blob := newFixture(t, dir, remoteOf(h)).Read().File(t.Context(), first, "a")
	same(t, "a blob that the clone lacks", "old\n", string(blob))
}

func TestTheUsersRepositoryRunsNoHookAndKeepsItsBranch(t *testing.T) {
	f := local(t, map[string]string{"a": "old\n"})
	sh(t, f.checkout, `for hook in pre-receive update post-receive reference-transaction push-to-checkout; do
		printf '#!/bin/sh\ntouch %s/ran\n' "$PWD" > .git/hooks/$hook; chmod +x .git/hooks/$hook; done
		git config receive.denyCurrentBranch updateInstead`)
	worked := f.commit(f.base, fix)
	checkedOut := vault.Update{Ref: "refs/heads/main", Old: f.base, New: worked}
	done, err := f.Push(t.Context(), vault.Update{Ref: ref, New: worked}, checkedOut)
	if err == nil {
		t.Error("the checked-out branch was pushed to")
	}
	same(t, "what is done", map[string]bool{ref: true, "refs/heads/main": false}, done)
	if _, err := os.Stat(filepath.Join(f.checkout, "ran")); err == nil {
		t.Error("a hook ran")
	}
}
