package lfs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"syscall"
	"time"

	"salvage/internal/machine/retry"
)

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
		return fmt.Errorf("%s answered %s", request.URL.Host, message)
	}
	return &Refusal{Message: message}
}
