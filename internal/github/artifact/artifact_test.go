package artifact_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"salvage/internal/github/artifact"
	"salvage/internal/testkit/hub"
)

// bundle writes a file that does not compress.
func bundle(t *testing.T, size int64) string {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "work.bundle"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if _, err := io.CopyN(file, rand.NewChaCha8([32]byte{}), size); err != nil {
		t.Fatal(err)
	}
	return file.Name()
}

func upload(ctx context.Context, url, name, path string) (int64, error) {
	cfg := artifact.Config{ResultsURL: url + "/some/path", Token: hub.RuntimeToken()}
	cfg.Retry.FirstPause = time.Millisecond
	stored, err := artifact.Upload(ctx, cfg, name, path)
	return stored.ID, err
}

func expectStored(t *testing.T, h *hub.Hub, name, path string) {
	t.Helper()
	id, err := upload(t.Context(), h.URL, "work", path)
	if err != nil {
		t.Fatal(err)
	}
	want, _ := os.ReadFile(path)
	stored := h.Artifacts()
	if len(stored) != 1 || stored[0].ID != id || stored[0].Name != name ||
		!bytes.Equal(stored[0].Files["work.bundle"], want) {
		t.Errorf("the hub has %d artifacts, want only %q with the id %d and the file's bytes", len(stored), name, id)
	}
}

func TestSeveralBlocks(t *testing.T) {
	h := hub.New(t)
	h.Once(hub.Nth(2), hub.Fault{Drop: true, After: true})
	expectStored(t, h, "work", bundle(t, 17<<20))
}

func TestEachRequestMayFailBeforeOrAfterItsEffect(t *testing.T) {
	path := bundle(t, 1000)
	for index := range 4 {
		for _, fault := range []hub.Fault{{Status: 429}, {Status: 503, After: true}, {Drop: true}} {
			t.Run(fmt.Sprint(index, " ", fault.Status), func(t *testing.T) {
				t.Parallel()
				h := hub.New(t)
				h.Once(hub.Nth(index), fault)
				expectStored(t, h, "work", path)
			})
		}
	}
}

func TestANameTakenByALostTryIsReplaced(t *testing.T) {
	h := hub.New(t)
	h.Once(hub.Nth(0), hub.Fault{Drop: true, After: true})
	h.Once(hub.Nth(1), hub.Fault{Status: http.StatusConflict})
	expectStored(t, h, "work-2", bundle(t, 10))
}

func TestRefusals(t *testing.T) {
	h, path := hub.New(t), bundle(t, 0)
	expectStored(t, h, "work", path)
	for want, c := range map[string][2]string{
		"already exists": {"work", path}, "a name cannot": {"a/b", path}, "no such file": {"b", path + "x"},
	} {
		if _, err := upload(t.Context(), h.URL, c[0], c[1]); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("err = %v, want %q", err, want)
		}
	}
	_, err := artifact.Upload(t.Context(), artifact.Config{ResultsURL: h.URL}, "b", path)
	if !errors.Is(err, artifact.ErrUnavailable) {
		t.Errorf("without a token: err = %v", err)
	}
	_, err = artifact.Upload(t.Context(), artifact.Config{ResultsURL: h.URL, Token: "x"}, "b", path)
	if err == nil || !strings.Contains(err.Error(), "not a JWT") {
		t.Errorf("with a broken token: err = %v", err)
	}
}

func TestErrorsNeverHoldTheSignedAddress(t *testing.T) {
	for _, fault := range []hub.Fault{{Drop: true}, {Status: http.StatusForbidden, Body: "<Error>sig=quoted</Error>"}} {
		t.Run(fmt.Sprint(fault.Status), func(t *testing.T) {
			t.Parallel()
			h := hub.New(t)
			h.Always(hub.On("PUT", "/blobs/*"), fault)
			_, err := upload(t.Context(), h.URL, "work", bundle(t, 10))
			if err == nil || strings.Contains(err.Error(), "sig=") || len(h.Artifacts()) > 0 {
				t.Errorf("err = %v, want a failure without the signature", err)
			}
		})
	}
}

// The server here keeps nothing, so that it adds nothing to the count, and spells its replies as act does.
func TestMemoryDoesNotGrowWithTheFile(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		fmt.Fprintf(w, `{"ok":true,"signedUploadUrl":"http://%s/blob","artifactId":"42"}`, r.Host)
	}))
	defer server.Close()
	path := bundle(t, 64<<20)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	id, err := upload(t.Context(), server.URL, "work", path)
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; err != nil || id != 42 || allocated > 16<<20 {
		t.Errorf("Upload = %d, %v, and allocated %d bytes", id, err, allocated)
	}
}
