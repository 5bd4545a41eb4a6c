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
	"net/url"
	"slices"
	"strings"
	"syscall"
	"time"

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
	// forbidden says that the status was 403, which is also the answer to an address that has expired.
	forbidden bool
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

// transfer asks what to do about each object, and does it. It goes on past an object that is refused. The addresses in
// an answer expire, so after a 403 it asks anew for all that are left, once for each object.
func (c Client) transfer(
	ctx context.Context, operation string, objects []Pointer, act func(Pointer, map[string]*action) error,
) error {
	refused, askedAnew := &Refusal{}, Pointer{}
	for len(objects) > 0 {
		batch := objects[:min(len(objects), batchSize)]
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
			one, isRefused := errors.AsType[*Refusal](err)
			if isRefused && one.forbidden && askedAnew != p {
				askedAnew = p
				break
			}
			if isRefused {
				refused.OIDs, refused.Message = append(refused.OIDs, p.OID), cmp.Or(refused.Message, one.Message)
			} else if err != nil {
				return fmt.Errorf("%s the LFS object %.12s: %w", operation, p.OID, err)
			}
			objects = objects[1:]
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

// Login is a repository's credential. It goes only to that repository's own host, wherever an endpoint, an action or a
// redirect points.
type Login struct {
	Repository string
	Token      func(context.Context) (string, error)
}

// RoundTrip sends one request, and so decides anew after each redirect.
func (l Login) RoundTrip(r *http.Request) (*http.Response, error) {
	own, err := url.Parse(l.Repository)
	if err == nil && r.URL.Scheme == own.Scheme && r.URL.Host == own.Host && r.Header.Get("Authorization") == "" {
		token, err := l.Token(r.Context())
		if err != nil {
			return nil, err
		}
		r = r.Clone(r.Context())
		r.SetBasicAuth("x-access-token", token)
	}
	return http.DefaultTransport.RoundTrip(r)
}

// body is what a request sends, any number of times. The zero body sends nothing.
type body struct {
	mediaType string
	size      int64
	open      func() (io.ReadCloser, error)
}

// send makes a request and hands the reply to read. It repeats one that failed for a passing reason.
func (c Client) send(ctx context.Context, method string, to action, b body, read func(io.Reader) error) error {
	return retry.Do(ctx, c.Retry, func() error {
		err := c.sendOnce(ctx, method, to, b, read)
		if _, refused := errors.AsType[*Refusal](err); refused || errors.Is(err, syscall.ENOSPC) {
			return retry.Final(err)
		}
		return err
	})
}

// longestTransfer ends a request to a server that has gone silent. It lets the largest object through at 1 MB/s.
const longestTransfer = 40 * time.Minute

func (c Client) sendOnce(ctx context.Context, method string, to action, b body, read func(io.Reader) error) error {
	if method == http.MethodPost {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Minute)
		defer cancel()
	}
	request, err := http.NewRequestWithContext(ctx, method, to.Href, nil)
	if err != nil || !strings.HasPrefix(request.URL.Scheme, "http") {
		return &Refusal{Message: "its address is not one of HTTP"}
	}
	request.Header.Set("Accept", mediaType)
	if b.open != nil {
		request.Header.Set("Content-Type", b.mediaType)
		request.ContentLength, request.GetBody = b.size, b.open
		request.Body, err = b.open()
		if err != nil {
			return err
		}
	}
	for name, value := range to.Header {
		request.Header.Set(name, value)
	}
	reply, err := (&http.Client{Transport: c.Login, Timeout: longestTransfer}).Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok { // an action's address is a credential too
		return fmt.Errorf("reach %s: %w", request.URL.Host, failure.Err)
	} else if err != nil {
		return err
	}
	defer reply.Body.Close()
	if reply.StatusCode < http.StatusMultipleChoices {
		return read(reply.Body)
	}
	var said struct{ Message string }
	_ = json.NewDecoder(io.LimitReader(reply.Body, 1<<16)).Decode(&said) // the status says enough
	message := strings.TrimSpace(reply.Status + " " + said.Message)
	switch code := reply.StatusCode; {
	case code == http.StatusRequestTimeout, code == http.StatusTooManyRequests,
		code >= http.StatusInternalServerError && code <= http.StatusGatewayTimeout && code != http.StatusNotImplemented:
		return retry.After(retry.Asked(reply.Header), fmt.Errorf("%s answered %s", request.URL.Host, message))
	}
	return &Refusal{Message: message, forbidden: reply.StatusCode == http.StatusForbidden}
}
