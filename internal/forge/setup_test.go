package forge_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"salvage/internal/forge"
	"salvage/internal/testkit/hub"
)

const (
	branch = "salvage/fix"
	marker = "<!-- salvage: fix -->"
)

// start gives a hub with work on a branch, and a client with the job's token.
func start(t *testing.T) (*hub.Hub, *forge.Client) {
	t.Helper()
	t.Parallel()
	h := hub.New(t)
	h.Commit("main", hub.Files{"a": "old\n"})
	h.Commit(branch, hub.Files{"a": "ok\n"})
	return h, connect(t, h, forge.Config{Token: hub.Token})
}

func connect(t *testing.T, h *hub.Hub, cfg forge.Config) *forge.Client {
	t.Helper()
	cfg.APIURL, cfg.GraphQLURL, cfg.Repo = h.APIURL, h.GraphQLURL, hub.Repo
	cfg.Retry.FirstPause = time.Millisecond
	c, err := forge.New(cfg)
	check(t, err)
	return c
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// failed wants a *forge.Error with the status, whose text and remedy hold the given parts.
func failed(t *testing.T, err error, status int, text, remedy string) {
	t.Helper()
	e, ok := errors.AsType[*forge.Error](err)
	if !ok {
		t.Fatalf("err = %v, want a *forge.Error", err)
	}
	if e.Status != status || !strings.Contains(e.Error(), text) || !strings.Contains(forge.Remedy(err), remedy) {
		t.Errorf("got %d, %q, %q\nwant %d, %q, %q", e.Status, e, e.Remedy, status, text, remedy)
	}
}

func count(h *hub.Hub, match hub.Match) (n int) {
	for _, call := range h.Calls() {
		if match(call) {
			n++
		}
	}
	return n
}

func errorOf[T any](_ T, err error) error { return err }
