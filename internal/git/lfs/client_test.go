package lfs_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"salvage/internal/git/lfs"
	"salvage/internal/testkit/hub"
)

func TestParse(t *testing.T) {
	text := hub.LFSPointer("x")
	for input, want := range map[string]bool{
		text: true, strings.ReplaceAll(text, "\n", "\r\n"): true, strings.TrimSpace(text): true,
		"": false, text + "more": false, strings.Replace(text, "sha256:2", "sha256:../", 1): false,
		strings.Replace(text, "size 1", "size -1", 1): false,
	} {
		if p, ok := lfs.Parse([]byte(input)); ok != want || ok && p.String() != text {
			t.Errorf("%q gives %v, %t", input, p, ok)
		}
	}
}

func clientOf(t *testing.T, repository, endpoint string, contents ...string) (c lfs.Client, objects []lfs.Pointer) {
	token := func(context.Context) (string, error) { return hub.Token, nil }
	login := lfs.Login{Repository: repository, Token: token}
	c = lfs.Client{Endpoint: endpoint, Login: login, Store: lfs.Store(t.TempDir())}
	c.Retry.FirstPause = time.Millisecond
	for _, content := range contents {
		file := filepath.Join(string(c.Store), "file")
		err := os.WriteFile(file, []byte(content), 0o600)
		p, moveErr := c.Store.Move(file)
		if err := errors.Join(err, moveErr); err != nil {
			t.Fatal(err)
		}
		objects = append(objects, p)
	}
	return c, objects
}

func TestObjectsGoUpAndComeDownInBatches(t *testing.T) {
	h, contents := hub.New(t), []string(nil)
	for i := range 101 {
		contents = append(contents, fmt.Sprint("object ", i))
	}
	endpoint := h.RepoURL + ".git/info/lfs"
	up, objects := clientOf(t, h.RepoURL, endpoint, contents...)
	h.Once(hub.On("PUT", "/*"), hub.Fault{Drop: true})
	down, _ := clientOf(t, h.RepoURL, endpoint)
	if err := errors.Join(up.Upload(t.Context(), objects), down.Download(t.Context(), objects)); err != nil {
		t.Fatal(err)
	}
	if !down.Store.Has(objects[0]) || !down.Store.Has(objects[100]) {
		t.Error("an object is missing")
	}

	unknown, _ := lfs.Parse([]byte(hub.LFSPointer("unknown")))
	for _, transfer := range []func(context.Context, []lfs.Pointer) error{up.Upload, up.Download} {
		refusal, ok := errors.AsType[*lfs.Refusal](transfer(t.Context(), []lfs.Pointer{unknown, objects[0]}))
		if !ok || !refusal.Covers(unknown) || refusal.Covers(objects[0]) {
			t.Errorf("the refusal is %+v", refusal)
		}
	}
}

func TestAStoreTakesOnlyThePointersContent(t *testing.T) {
	store := lfs.Store(t.TempDir())
	p, _ := lfs.Parse([]byte(hub.LFSPointer("right")))
	for _, content := range []string{"wrong", "right and more", "righ"} {
		if err := store.Put(p, strings.NewReader(content)); err == nil || store.Has(p) {
			t.Errorf("%q was stored", content)
		}
	}
}

func TestTheTokenGoesOnlyToTheRepositorysHost(t *testing.T) {
	var requests, withToken atomic.Int64
	var other *httptest.Server
	batch := func(w http.ResponseWriter, r *http.Request) {
		var asked struct{ Objects []map[string]any }
		_ = json.NewDecoder(r.Body).Decode(&asked)
		asked.Objects[0]["actions"] = map[string]any{"upload": map[string]string{"href": other.URL + "/object"}}
		_ = json.NewEncoder(w).Encode(asked)
	}
	other = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1); r.Header.Get("Authorization") != "" {
			withToken.Add(1)
		}
		if r.Method == http.MethodPost {
			batch(w, r)
		}
		_, _ = io.Copy(io.Discard, r.Body)
	}))
	defer other.Close()
	own := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != hub.Token {
			w.WriteHeader(http.StatusUnauthorized)
		} else if strings.HasPrefix(r.URL.Path, "/moved") {
			http.Redirect(w, r, other.URL, http.StatusTemporaryRedirect)
		} else {
			batch(w, r)
		}
	}))
	defer own.Close()
	for _, endpoint := range []string{other.URL, own.URL, own.URL + "/moved"} {
		c, objects := clientOf(t, own.URL+"/repo.git", endpoint, "content")
		if err := c.Upload(t.Context(), objects); err != nil {
			t.Errorf("%s: %v", endpoint, err)
		}
	}
	if requests.Load() != 5 || withToken.Load() != 0 {
		t.Errorf("of %d requests to the other host, %d had a credential", requests.Load(), withToken.Load())
	}
}

func TestAnAddressThatHasExpiredIsAskedForAgain(t *testing.T) {
	h := hub.New(t)
	up, objects := clientOf(t, h.RepoURL, h.RepoURL+".git/info/lfs", "one", "two")
	down, _ := clientOf(t, h.RepoURL, up.Endpoint)
	var waited time.Duration
	up.Retry.OnWait = func(wait time.Duration, _ error) { waited = wait }
	h.Once(hub.On("POST", "/batch"), hub.Fault{Status: 429, Header: http.Header{"Retry-After": {"0"}}})
	h.Once(hub.On("PUT", "/"+objects[1].OID), hub.Fault{Do: h.ExpireLFS})
	h.Once(hub.On("GET", "/*"), hub.Fault{Do: h.ExpireLFS})
	if err := errors.Join(up.Upload(t.Context(), objects), down.Download(t.Context(), objects)); err != nil {
		t.Fatal(err)
	}
	if !down.Store.Has(objects[0]) || !down.Store.Has(objects[1]) || waited == 0 {
		t.Errorf("an object is missing, or Retry-After led to no wait (%s)", waited)
	}

	h.Always(hub.On("GET", "/"+objects[0].OID), hub.Fault{Status: http.StatusForbidden})
	refusal, ok := errors.AsType[*lfs.Refusal](down.Download(t.Context(), objects))
	if !ok || !refusal.Covers(objects[0]) || refusal.Covers(objects[1]) {
		t.Errorf("the refusal is %+v", refusal)
	}
}
