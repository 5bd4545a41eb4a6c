package host_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"net/http"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
)

const thisPlatform = runtime.GOOS + "/" + runtime.GOARCH

func releaseArchive(t *testing.T, name string) []byte {
	t.Helper()
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	files := tar.NewWriter(zipped)
	for _, file := range [][2]string{
		{"README.md", strings.Repeat("salvage\n", 100)}, {"salvage", "#!/bin/sh\necho " + name + " ran $1\n"},
	} {
		check(t, files.WriteHeader(&tar.Header{Name: file[0], Size: int64(len(file[1]))}))
		fmt.Fprint(files, file[1])
	}
	check(t, files.Close())
	check(t, zipped.Close())
	return packed.Bytes()
}

// newRelease is a runner with a release's commit, and with a Go in case that has to be built.
func newRelease(t *testing.T, platform, url string, archive []byte) runner {
	t.Helper()
	r := newRunner(t)
	r.installGo(builds("the runner"))
	r.write(filepath.Join(r.shim, "release.json"),
		fmt.Sprintf(`{%q: {"url": %q, "sha256": "%x"}}`, platform, url, sha256.Sum256(archive)))
	return r
}

func TestAReleaseIsDownloadedThroughTrouble(t *testing.T) {
	t.Parallel()
	archive := releaseArchive(t, "the release")
	busy := func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }
	storage, requests := serve(t, cut(archive), busy, whole(archive))
	url, _ := serve(t, http.RedirectHandler(storage, http.StatusFound).ServeHTTP)
	r := newRelease(t, thisPlatform, url, archive)
	r.expect("main.js", 0, "the release ran action")
	r.expect("post.js", 0, "the release ran post")
	if requests.Load() != 3 {
		t.Errorf("%d requests, want 3", requests.Load())
	}
}

func TestAWrongChecksumRunsNothing(t *testing.T) {
	t.Parallel()
	url, _ := serve(t, whole(releaseArchive(t, "an impostor")))
	r := newRelease(t, thisPlatform, url, releaseArchive(t, "the release"))
	out := r.expect("main.js", 3, "::error::"+url+" has the checksum") + r.expect("post.js", 0)
	if strings.Contains(out, "impostor") || strings.Contains(out, "made by") {
		t.Errorf("something ran:\n%s", out)
	}
}

func TestAReleaseThatCannotBeHadIsBuilt(t *testing.T) {
	t.Parallel()
	url, requests := serve(t, http.NotFound)
	newRelease(t, thisPlatform, url, nil).expect("main.js", 0, "::warning::"+url, "HTTP 404", "made by the runner")
	newRelease(t, "plan9/mips", url, nil).expect("main.js", 0, "made by the runner")
	if requests.Load() != 1 {
		t.Errorf("%d requests, want 1", requests.Load())
	}
	url, _ = serve(t, cut(releaseArchive(t, "the release")))
	newRelease(t, thisPlatform, url, nil).expect("main.js", 0, "::warning::"+url, "made by the runner")
}

func TestCancelDuringTheDownloadBuildsNothing(t *testing.T) {
	t.Parallel()
	url, _ := serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	cue := "Downloading " + url
	out, code := newRelease(t, thisPlatform, url, nil).signalled(map[string]syscall.Signal{cue: syscall.SIGINT})
	if out != cue+"\n" || code != 130 {
		t.Errorf("exit %d:\n%s", code, out)
	}
}
