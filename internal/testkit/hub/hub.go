// Package hub is a GitHub on the loopback interface, for tests: one private repository served by git itself, and
// the parts of the REST, GraphQL and artifact APIs that Salvage uses, with their state, limits and refusals.
//
// Methods that arrange or read state bypass the API, appear in no log, and fail the test if they cannot do their job.
package hub

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

// The repository and its people.
const (
	Owner         = "acme"
	Name          = "widgets"
	Repo          = Owner + "/" + Name
	DefaultBranch = "main"

	// Token is the job's token. It acts as Bot and has every permission until Deny takes one away.
	Token = "ghs_15368_token-of-the-job"
	// ReadToken is that of a job whose permissions are all `read`.
	ReadToken = "ghs_15368_token-that-only-reads"
	Bot       = "github-actions[bot]"
	// Writer has write permission, and is the author wherever a test names none. Other logins only read.
	Writer = "maintainer"
)

const (
	apiRoot     = "/api/v3"
	graphqlPath = "/api/graphql"
)

// Hub is one server with one repository, which starts empty. It is safe for concurrent use.
type Hub struct {
	// URL is the server's address, and RepoURL the repository's, for git and for links.
	URL, RepoURL       string
	APIURL, GraphQLURL string
	// Dir is the bare repository.
	Dir string

	t      testing.TB
	root   string
	routes *http.ServeMux
	// closing releases the calls that hang.
	closing chan struct{}

	// mu guards all below, and the repository's refs.
	mu        sync.Mutex
	refs      map[string]string
	topics    []*topic
	comments  []*Comment
	statuses  []Status
	checks    []Check
	artifacts []*upload
	lfs       lfsStore
	merging   mergeSettings
	lastID    int64
	skew      time.Duration
	access    access
	rules     rules
	calls     []*Call
	hooks     []func(Call) *Fault
}

// New starts a hub that stops when the test ends.
func New(t testing.TB) *Hub {
	t.Helper()
	h := &Hub{t: t, root: t.TempDir(), closing: make(chan struct{}), lastID: 1000, access: newAccess()}
	h.Dir = filepath.Join(h.root, Owner, Name+".git")
	h.initRepository()
	h.routes = h.newRoutes()

	server := httptest.NewUnstartedServer(http.HandlerFunc(h.serve))
	h.URL = "http://" + server.Listener.Addr().String()
	h.RepoURL, h.APIURL, h.GraphQLURL = h.URL+"/"+Repo, h.URL+apiRoot, h.URL+graphqlPath
	server.Start()
	t.Cleanup(func() {
		close(h.closing)
		server.CloseClientConnections()
		server.Close()
	})
	return h
}

// Env gives the runner's variables that point a program at this hub, as NAME=value.
func (h *Hub) Env() []string {
	return []string{
		"GITHUB_SERVER_URL=" + h.URL, "GITHUB_API_URL=" + h.APIURL, "GITHUB_GRAPHQL_URL=" + h.GraphQLURL,
		"GITHUB_REPOSITORY=" + Repo,
	}
}

// SkewClock puts the hub's clock ahead of this machine's, or behind it.
func (h *Hub) SkewClock(by time.Duration) {
	defer h.lock()()
	h.skew = by
}

func (h *Hub) lock() (unlock func()) {
	h.mu.Lock()
	return h.mu.Unlock
}

func (h *Hub) now() time.Time { return time.Now().Add(h.skew).UTC() }

func (h *Hub) nextID() int64 {
	h.lastID++
	return h.lastID
}

// must reports a failure without stopping the goroutine, which may be the server's, in a fault's Do.
func (h *Hub) must(err error) {
	if err != nil {
		h.t.Helper()
		h.t.Errorf("hub: %v", err)
	}
}

// tempDir makes a directory that goes when the hub does.
func (h *Hub) tempDir(kind string) string {
	dir, err := os.MkdirTemp(h.root, kind)
	h.must(err)
	return dir
}

func isBot(login string) bool { return strings.HasSuffix(login, "[bot]") }
