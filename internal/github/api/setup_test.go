package api_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"salvage/internal/github/api"
	"salvage/internal/testkit/hub"
	"salvage/internal/work/fault"
)

const (
	branch = "salvage/fix"
	marker = "<!-- salvage: fix -->"
)

// start gives a hub with work on a branch, and a client with the job's token.
func start(t *testing.T) (*hub.Hub, *api.Client) {
	t.Helper()
	t.Parallel()
	h := hub.New(t)
	h.Commit("main", hub.Files{"a": "old\n"})
	h.Commit(branch, hub.Files{"a": "ok\n"})
	return h, connect(t, h, api.Config{Token: hub.Token})
}

func connect(t *testing.T, h *hub.Hub, cfg api.Config) *api.Client {
	t.Helper()
	cfg.APIURL, cfg.GraphQLURL, cfg.Repo = h.APIURL, h.GraphQLURL, hub.Repo
	cfg.Retry.FirstPause = time.Millisecond
	c, err := api.New(cfg)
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

// failed wants a *api.Error with the status, whose text and remedy hold the given parts.
func failed(t *testing.T, err error, status int, text, remedy string) {
	t.Helper()
	e, ok := errors.AsType[*api.Error](err)
	if !ok {
		t.Fatalf("err = %v, want a *api.Error", err)
	}
	if e.Status != status || !strings.Contains(e.Error(), text) || !strings.Contains(fault.Remedy(err), remedy) {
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
