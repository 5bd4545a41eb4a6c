package artifact

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"

	"salvage/internal/machine/retry"
)

// List gives the artifacts of all of the run's jobs. It leaves their ids out.
func List(ctx context.Context, cfg Config) ([]Artifact, error) {
	var reply struct {
		Artifacts []struct {
			Name  string
			Snake string `json:"workflow_job_run_backend_id"`
			Camel string `json:"workflowJobRunBackendId"`
		}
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
		all[i] = Artifact{Name: a.Name, job: cmp.Or(a.Snake, a.Camel)}
	}
	return all, nil
}

// Download writes an artifact's zip to a file, unless it has more bytes than a limit.
func Download(ctx context.Context, cfg Config, a Artifact, path string, limit int64) error {
	var reply struct {
		Snake string `json:"signed_url"`
		Camel string `json:"signedUrl"`
	}
	results, err := newService(cfg)
	if err == nil {
		results.job = a.job
		err = results.ask(ctx, "GetSignedArtifactURL", map[string]any{"name": a.Name}, &reply)
	}
	if err == nil {
		get := request{http.MethodGet, cmp.Or(reply.Snake, reply.Camel), http.Header{}, nil, 20 * time.Minute}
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
