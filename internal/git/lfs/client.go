package lfs

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"salvage/internal/machine/retry"
)

// Client moves objects between a store and a server, by the batch API's basic transfer.
type Client struct {
	// Endpoint is the server's address, without /objects/batch.
	Endpoint string
	Login    Login
	Store    Store
	Retry    retry.Policy
}

// Refusal is a server's answer that will not change if it is asked again.
type Refusal struct {
	// OIDs are the objects that it is about, or none if it is about all.
	OIDs    []string
	Message string
}

func (r *Refusal) Error() string { return "the LFS server refused: " + r.Message }

// Covers reports whether the refusal is about an object.
func (r *Refusal) Covers(p Pointer) bool { return len(r.OIDs) == 0 || slices.Contains(r.OIDs, p.OID) }

const (
	mediaType = "application/vnd.git-lfs+json"
	// batchSize is the most objects that GitHub takes in one request.
	batchSize = 100
)

// action is one request that the server asks for.
type action struct {
	Href   string            `json:"href"`
	Header map[string]string `json:"header"`
}

type answer struct {
	Pointer
	Actions map[string]*action `json:"actions"`
	Error   *struct {
		Message string `json:"message"`
	} `json:"error"`
}

// Upload makes sure that the server has some objects. It sends only those that the server lacks.
func (c Client) Upload(ctx context.Context, objects []Pointer) error {
	return c.transfer(ctx, "upload", objects, func(p Pointer, actions map[string]*action) error {
		if actions["upload"] == nil {
			return nil
		}
		if !c.Store.Has(p) {
			return &Refusal{Message: "it lacks an object that a pointer names, and so does the worktree"}
		}
		content := body{"application/octet-stream", p.Size, func() (io.ReadCloser, error) { return c.Store.Open(p) }}
		if err := c.send(ctx, http.MethodPut, *actions["upload"], content, discard); err != nil || actions["verify"] == nil {
			return err
		}
		return c.send(ctx, http.MethodPost, *actions["verify"], jsonBody(p), discard)
	})
}

// Download stores some objects. With an error it may still have stored others.
func (c Client) Download(ctx context.Context, objects []Pointer) error {
	return c.transfer(ctx, "download", objects, func(p Pointer, actions map[string]*action) error {
		if actions["download"] == nil {
			return &Refusal{Message: "it named no address for an object"}
		}
		store := func(content io.Reader) error { return c.Store.Put(p, content) }
		return c.send(ctx, http.MethodGet, *actions["download"], body{}, store)
	})
}

// transfer asks what to do about each object, and does it. It goes on past an object that is refused.
func (c Client) transfer(
	ctx context.Context, operation string, objects []Pointer, act func(Pointer, map[string]*action) error,
) error {
	refused := &Refusal{}
	for batch := range slices.Chunk(objects, batchSize) {
		answers, err := c.ask(ctx, operation, batch)
		if err != nil {
			return err
		}
		for _, p := range batch {
			switch i := slices.IndexFunc(answers, func(a answer) bool { return a.OID == p.OID }); {
			case i < 0:
				err = &Refusal{Message: "it said nothing of an object"}
			case answers[i].Error != nil:
				err = &Refusal{Message: answers[i].Error.Message}
			default:
				err = act(p, answers[i].Actions)
			}
			if one, ok := errors.AsType[*Refusal](err); ok {
				refused.OIDs, refused.Message = append(refused.OIDs, p.OID), cmp.Or(refused.Message, one.Message)
			} else if err != nil {
				return fmt.Errorf("%s the LFS object %.12s: %w", operation, p.OID, err)
			}
		}
	}
	if len(refused.OIDs) > 0 {
		return refused
	}
	return nil
}

func (c Client) ask(ctx context.Context, operation string, objects []Pointer) ([]answer, error) {
	var reply struct {
		Objects []answer `json:"objects"`
	}
	request := map[string]any{"operation": operation, "transfers": []string{"basic"}, "objects": objects}
	to := action{Href: strings.TrimSuffix(c.Endpoint, "/") + "/objects/batch"}
	err := c.send(ctx, http.MethodPost, to, jsonBody(request), func(content io.Reader) error {
		return json.NewDecoder(io.LimitReader(content, 16<<20)).Decode(&reply)
	})
	return reply.Objects, err
}

func jsonBody(value any) body {
	text, _ := json.Marshal(value) // it holds nothing that JSON cannot spell
	return body{mediaType, int64(len(text)), func() (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(text)), nil
	}}
}

func discard(io.Reader) error { return nil }
