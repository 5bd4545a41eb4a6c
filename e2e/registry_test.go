//go:build e2e

package e2e

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// registry is as much of the OCI distribution API as one repository's pushes and pulls take.
type registry struct{ dir string }

// newRegistry starts one on the loopback interface, and gives the name of its repository.
func newRegistry(t testing.TB) string {
	t.Helper()
	// Docker takes the loopback interface for plain HTTP by itself.
	write(t, filepath.Join(scratch, ".config", "containers", "registries.conf"),
		"[[registry]]\nlocation = \"127.0.0.1\"\ninsecure = true\n")
	r, mux := registry{t.TempDir()}, http.NewServeMux()
	mux.HandleFunc("GET /v2/{$}", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Docker-Distribution-Api-Version", "registry/2.0")
	})
	mux.HandleFunc("GET /v2/salvage/blobs/{name}", func(w http.ResponseWriter, q *http.Request) {
		http.ServeFile(w, q, r.file(q.PathValue("name")))
	})
	mux.HandleFunc("POST /v2/salvage/blobs/uploads/", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", "/upload/"+rand.Text())
		w.WriteHeader(http.StatusAccepted)
	})
	mux.HandleFunc("/upload/{name}", r.upload)
	mux.HandleFunc("PUT /v2/salvage/manifests/{name}", r.putManifest)
	mux.HandleFunc("GET /v2/salvage/manifests/{name}", r.getManifest)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return strings.TrimPrefix(server.URL, "http://") + "/salvage"
}

func (r registry) file(name string) string { return filepath.Join(r.dir, filepath.Base(name)) }

func digestOf(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }

func (r registry) upload(w http.ResponseWriter, q *http.Request) {
	file, err := os.OpenFile(r.file(q.PathValue("name")), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	var size int64
	if err == nil {
		defer file.Close()
		size, err = io.Copy(file, q.Body)
	}
	digest, status := q.URL.Query().Get("digest"), http.StatusAccepted
	if err == nil && digest != "" {
		err, status = os.Rename(file.Name(), r.file(digest)), http.StatusCreated
	}
	if err != nil {
		status = http.StatusInternalServerError
	}
	w.Header().Set("Location", q.URL.Path)
	w.Header().Set("Range", fmt.Sprint("0-", max(size-1, 0)))
	w.WriteHeader(status)
}

func (r registry) putManifest(w http.ResponseWriter, q *http.Request) {
	manifest, err := io.ReadAll(q.Body)
	for _, name := range []string{q.PathValue("name"), digestOf(manifest)} {
		if err != nil || os.WriteFile(r.file(name), manifest, 0o600) != nil {
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
	}
	w.Header().Set("Docker-Content-Digest", digestOf(manifest))
	w.WriteHeader(http.StatusCreated)
}

func (r registry) getManifest(w http.ResponseWriter, q *http.Request) {
	var kind struct{ MediaType string }
	manifest, err := os.ReadFile(r.file(q.PathValue("name")))
	if err != nil || json.Unmarshal(manifest, &kind) != nil {
		http.NotFound(w, q)
		return
	}
	w.Header().Set("Content-Type", kind.MediaType)
	w.Header().Set("Content-Length", fmt.Sprint(len(manifest)))
	w.Header().Set("Docker-Content-Digest", digestOf(manifest))
	_, _ = w.Write(manifest)
}
