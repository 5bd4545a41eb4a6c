// Package artifact stores files as artifacts of the current workflow run, and reads and deletes those.
//
// The protocol is internal to GitHub Actions. This package speaks version 4 of it, which both GitHub and act accept.
package artifact

import (
	"archive/zip"
	"compress/flate"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"salvage/internal/machine/retry"
)

// Config holds the runner's ACTIONS_RESULTS_URL and ACTIONS_RUNTIME_TOKEN, and how to repeat requests.
type Config struct {
	ResultsURL string
	Token      string
	Retry      retry.Policy
	// Retention is how long the repository keeps artifacts, or zero if that is unknown. Expiry, if set, is a shorter time
	// for those that are uploaded.
	Retention, Expiry time.Duration
}

// ErrUnavailable means that this step was given no way to upload.
var ErrUnavailable = errors.New("this step has no ACTIONS_RUNTIME_TOKEN or ACTIONS_RESULTS_URL: " +
	"`run:` steps and GitHub Enterprise Server have none, and act needs --artifact-server-path")

// Artifact is one that the run has.
type Artifact struct {
	ID   int64
	Name string
	// job is the service's id of the job that made it.
	job string
}

// Upload zips files and stores them under a name that is new in this run. It holds one block in memory at a time.
func Upload(ctx context.Context, cfg Config, name string, paths ...string) (Artifact, error) {
	stored, err := upload(ctx, cfg, name, paths)
	if err != nil {
		return Artifact{}, fmt.Errorf("upload the artifact %q: %w", name, err)
	}
	return stored, nil
}

func upload(ctx context.Context, cfg Config, name string, paths []string) (none Artifact, _ error) {
	const forbidden = "\":<>|*?\\/\r\n"
	if name == "" || strings.ContainsAny(name, forbidden) {
		return none, fmt.Errorf("a name cannot be empty or hold any of %q", forbidden)
	}
	results, err := newService(cfg)
	if err != nil {
		return none, err
	}
	files := make([]*os.File, len(paths))
	for i, path := range paths {
		files[i], err = os.Open(path)
		if err != nil {
			return none, err
		}
		defer files[i].Close()
	}

	name, address, err := create(ctx, results, name)
	if err != nil {
		return none, err
	}
	zipped, zipper := io.Pipe()
	defer zipped.Close()
	go func() { zipper.CloseWithError(writeZip(zipper, files)) }()
	sum := sha256.New()
	size, err := results.putBlob(ctx, address, io.TeeReader(zipped, sum))
	if err != nil {
		return none, err
	}

	var reply struct{ ArtifactID json.Number }
	fields := map[string]any{"name": name, "size": fmt.Sprint(size), "hash": fmt.Sprintf("sha256:%x", sum.Sum(nil))}
	if err := results.call(ctx, "FinalizeArtifact", fields, &reply); err != nil {
		return none, err
	}
	id, err := reply.ArtifactID.Int64()
	if err != nil {
		return none, errors.New("FinalizeArtifact: the reply has no id")
	}
	return Artifact{id, name, results.job}, nil
}

// create reserves a name, and gives it with the signed address to upload to. If a try whose reply was lost has
// taken the name, it takes another: the file may be the only copy of the work.
func create(ctx context.Context, results service, name string) (reserved, address string, err error) {
	var reply struct{ SignedUploadURL string }
	fields := map[string]any{"name": name, "version": 4}
	if results.expiry > 0 {
		fields["expires_at"] = time.Now().Add(results.expiry).UTC().Format(time.RFC3339)
	}
	err = results.call(ctx, "CreateArtifact", fields, &reply)
	if r, ok := errors.AsType[*refusal](err); ok && r.status == http.StatusConflict && r.repeated {
		name += "-2"
		fields["name"] = name
		err = results.call(ctx, "CreateArtifact", fields, &reply)
	}
	if err == nil && reply.SignedUploadURL == "" {
		err = errors.New("CreateArtifact: the reply has no address to upload to")
	}
	return name, reply.SignedUploadURL, err
}

func writeZip(w io.Writer, files []*os.File) error {
	archive := zip.NewWriter(w)
	// A bundle is compressed already, but readers that unzip a stream cannot find the end of a stored entry.
	archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) {
		return flate.NewWriter(w, flate.BestSpeed)
	})
	for _, file := range files {
		info, err := file.Stat()
		if err != nil {
			return err
		}
		entry, err := archive.CreateHeader(&zip.FileHeader{Name: info.Name(), Method: zip.Deflate, Modified: info.ModTime()})
		if err != nil {
			return err
		}
		if _, err := io.Copy(entry, file); err != nil {
			return err
		}
	}
	return archive.Close()
}

// List gives the artifacts of all of the run's jobs. It leaves their ids out.
func List(ctx context.Context, cfg Config) ([]Artifact, error) {
	var reply struct {
		Artifacts []struct{ Name, WorkflowJobRunBackendID string }
	}
	results, err := newService(cfg)
	if err == nil {
		err = results.ask(ctx, "ListArtifacts", map[string]any{}, &reply)
	}
	if err != nil {
		return nil, fmt.Errorf("list the run's artifacts: %w", err)
	}
	all := make([]Artifact, len(reply.Artifacts))
	for i, a := range reply.Artifacts {
		all[i] = Artifact{Name: a.Name, job: a.WorkflowJobRunBackendID}
	}
	return all, nil
}

// Download writes an artifact's zip to a file, unless it has more bytes than a limit.
func Download(ctx context.Context, cfg Config, a Artifact, path string, limit int64) error {
	var reply struct{ SignedURL string }
	results, err := newService(cfg)
	if err == nil {
		results.job = a.job
		err = results.ask(ctx, "GetSignedArtifactURL", map[string]any{"name": a.Name}, &reply)
	}
	if err == nil {
		get := request{http.MethodGet, reply.SignedURL, http.Header{}, nil, 20 * time.Minute}
		_, err = results.exchange(ctx, get, func(body io.Reader) ([]byte, error) { return nil, save(body, path, limit) })
	}
	if err != nil {
		return fmt.Errorf("download the artifact %q: %w", a.Name, err)
	}
	return nil
}

func save(body io.Reader, path string, limit int64) error {
	file, err := os.Create(path)
	if err != nil {
		return retry.Final(err)
	}
	size, err := io.Copy(file, io.LimitReader(body, limit+1))
	if size > limit {
		err = retry.Final(fmt.Errorf("it has over %d bytes", limit))
	}
	return errors.Join(err, file.Close())
}

// Delete removes an artifact.
func Delete(ctx context.Context, cfg Config, a Artifact) error {
	results, err := newService(cfg)
	if err == nil {
		results.job = a.job
		err = results.call(ctx, "DeleteArtifact", map[string]any{"name": a.Name}, &struct{}{})
	}
	if err != nil {
		return fmt.Errorf("delete the artifact %q: %w", a.Name, err)
	}
	return nil
}
