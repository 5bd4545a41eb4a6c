// Package artifact stores files as artifacts of the current workflow run, and reads and deletes those.
//
// The protocol is internal to GitHub Actions. This package speaks version 4 of it, which both GitHub and act accept.
package artifact

import (
	"archive/zip"
	"cmp"
	"compress/flate"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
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
	stored, sum := results.newBlob(ctx, address), sha256.New()
	if err := writeZip(io.MultiWriter(stored, sum), files); err != nil {
		return none, err
	}
	if err := stored.commit(); err != nil {
		return none, err
	}

	// GitHub spells the fields of its replies in one way, and act in the other.
	var reply struct {
		Snake json.Number `json:"artifact_id"`
		Camel json.Number `json:"artifactId"`
	}
	hash := fmt.Sprintf("sha256:%x", sum.Sum(nil))
	fields := map[string]any{"name": name, "size": strconv.FormatInt(stored.size, 10), "hash": hash}
	if err := results.call(ctx, "FinalizeArtifact", fields, &reply); err != nil {
		return none, err
	}
	id, err := cmp.Or(reply.Snake, reply.Camel).Int64()
	if err != nil {
		return none, errors.New("FinalizeArtifact: the reply has no id")
	}
	return Artifact{id, name, results.job}, nil
}

// create reserves a name, and gives it with the signed address to upload to. If a try whose reply was lost has
// taken the name, it takes another: the file may be the only copy of the work.
func create(ctx context.Context, results service, name string) (reserved, address string, err error) {
	var reply struct {
		Snake string `json:"signed_upload_url"`
		Camel string `json:"signedUploadUrl"`
	}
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
	address = cmp.Or(reply.Snake, reply.Camel)
	if err == nil && address == "" {
		err = errors.New("CreateArtifact: the reply has no address to upload to")
	}
	return name, address, err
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
