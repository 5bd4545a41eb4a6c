package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/go-github/v60/github"

	"salvage/internal/machine/retry"
)

// These stand in the signature of every request.
type (
	response = github.Response
	paging   = github.ListOptions
)

// request sends one request with go-github.
type request[T any] func(ctx context.Context, gh *github.Client) (T, *response, error)

// lookup finds what an earlier request made, if it made anything.
type lookup[T any] func() (made T, found bool, err error)

// call sends a request that does no harm when repeated, until it succeeds or is not worth sending again.
func call[T any](ctx context.Context, c connection, op operation, send request[T]) (T, error) {
	return repeat(ctx, c, op, func() (T, error) { return try(ctx, c, op, send) })
}

// callOnce is call for a request that must take effect at most once. After a 5xx or a lost reply nobody knows
// whether it did, so each repeat is preceded by a look, and so is giving up.
func callOnce[T any](ctx context.Context, c connection, op operation, send request[T], look lookup[T]) (T, error) {
	var doubt *Error
	blind := false
	made, err := repeat(ctx, c, op, func() (T, error) {
		if doubt != nil {
			made, found, err := look()
			if err != nil {
				blind = true
				return made, doubt.final("; it was not repeated, since it may have taken effect and Salvage "+err.Error(), err)
			}
			if found {
				return made, nil
			}
		}
		made, err := try(ctx, c, op, send)
		if failure, ok := errors.AsType[*Error](err); ok && failure.transient && !failure.limited {
			doubt = failure
		}
		return made, err
	})
	if err != nil && doubt != nil && !blind && ctx.Err() == nil {
		if made, found, lookErr := look(); lookErr == nil && found {
			return made, nil
		}
	}
	return made, err
}

// repeat makes an attempt again while it fails with a transient *Error and the wait fits before the deadline.
func repeat[T any](ctx context.Context, c connection, op operation, attempt func() (T, error)) (T, error) {
	var value T
	var last *Error
	err := retry.Do(ctx, c.retry, func() (err error) {
		value, err = attempt()
		switch {
		case err == nil:
			return nil
		case !errors.As(err, &last) || !last.transient:
			return retry.Final(err)
		case last.limited && !retry.Fits(ctx, last.wait):
			note := fmt.Sprintf("; the rate limit lifts in %s, which is past the deadline", last.wait.Round(time.Second))
			last = last.final(note, nil)
			return retry.Final(last)
		case last.Status == http.StatusUnprocessableEntity:
			return retry.Brief(err)
		}
		return retry.After(last.wait, err)
	})
	switch {
	case err == nil:
		return value, nil
	case last == nil:
		return value, &Error{Op: op.what, Message: err.Error(), cause: err}
	case last.transient && ctx.Err() != nil:
		return value, last.final("; no time was left to try again", ctx.Err())
	}
	// An operation that contains this one, as any contains the minting of its token, must not multiply its tries.
	return value, last.final("", nil)
}

// try sends a request, and sends it again with a new token if the first was refused and another can be had.
func try[T any](ctx context.Context, c connection, op operation, send request[T]) (T, error) {
	for renewed := false; ; renewed = true {
		token, err := c.credentials.token(ctx)
		if err != nil {
			var none T
			return none, err
		}
		timed, cancel := context.WithTimeout(ctx, c.timeout)
		value, reply, err := send(timed, c.client(token))
		cancel()
		if reply != nil {
			c.clock.observe(reply.Header)
		}
		if err == nil {
			return value, nil
		}
		failure := c.explain(ctx, op, reply, err)
		if failure.Status != http.StatusUnauthorized || renewed || !c.credentials.reject(token) {
			return value, failure
		}
	}
}

// send makes a request for which go-github has no method that fits.
func send[T any](ctx context.Context, gh *github.Client, method, path string, body any) (T, *response, error) {
	var value T
	request, err := gh.NewRequest(method, path, body)
	if err != nil {
		return value, nil, err
	}
	reply, err := gh.Do(ctx, request, &value)
	return value, reply, err
}

func get[T any](ctx context.Context, gh *github.Client, path string) (T, *response, error) {
	return send[T](ctx, gh, http.MethodGet, path, nil)
}

const pageSize = 100

// pageRequest asks for the first page of a list. For later ones, it is sent where the page before said.
type pageRequest[T any] func(ctx context.Context, gh *github.Client, page paging) ([]T, *response, error)

// items yields a list's items, and asks for a page only when its first item is wanted. It follows the Link header,
// which on a long list has a cursor: GitHub refuses high page numbers there. An error is the last thing that it yields.
func items[T any](ctx context.Context, c connection, op operation, send pageRequest[T]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var none T
		for seen := map[string]bool{}; ; {
			var last *response
			list, err := call(ctx, c, op, func(ctx context.Context, gh *github.Client) (list []T, _ *response, err error) {
				list, last, err = send(ctx, gh, paging{PerPage: pageSize})
				return list, last, err
			})
			if err != nil {
				yield(none, err)
				return
			}
			for _, item := range list {
				if !yield(item, nil) {
					return
				}
			}
			c.page, err = nextPage(last)
			switch {
			case err != nil:
				yield(none, &Error{Op: op.what, Message: "the link to the next page is broken: " + err.Error()})
				return
			case c.page == nil:
				return
			case seen[c.page.String()]:
				yield(none, &Error{Op: op.what, Message: "the links to its pages go round in a circle"})
				return
			}
			seen[c.page.String()] = true
		}
	}
}

// all reads a whole list. With an error it returns the items before that.
func all[T any](list iter.Seq2[T, error]) (read []T, _ error) {
	for item, err := range list {
		if err != nil {
			return read, err
		}
		read = append(read, item)
	}
	return read, nil
}

// first returns the first item of a list, if it has one.
func first[T any](list iter.Seq2[T, error]) (item T, found bool, err error) {
	for item, err := range list {
		return item, err == nil, err
	}
	return item, false, nil
}

var link = regexp.MustCompile(`(?i)<([^>]*)>[^<]*?;\s*rel\s*=\s*(?:"([^"]*)"|([\w-]+))`)

// nextPage gives the address of the page after a reply, or nil. It is always on the host that gave the reply: behind a
// proxy the links name another, which must not get the token, so only their query is used.
func nextPage(reply *response) (*url.URL, error) {
	asked := *reply.Request.URL
	for _, m := range link.FindAllStringSubmatch(strings.Join(reply.Header.Values("Link"), ","), -1) {
		if !slices.Contains(strings.Fields(strings.ToLower(cmp.Or(m[2], m[3]))), "next") {
			continue
		}
		next, err := asked.Parse(m[1])
		if err != nil || next.Scheme == asked.Scheme && next.Host == asked.Host {
			return next, err
		}
		asked.RawQuery = next.RawQuery
		return &asked, nil
	}
	return nil, nil
}

// toPage sends a request to a later page. A redirect from there goes where it says.
type toPage struct{ address *url.URL }

func (t toPage) RoundTrip(r *http.Request) (*http.Response, error) {
	if t.address != nil && r.Response == nil {
		r = r.Clone(r.Context())
		r.URL = t.address
	}
	return http.DefaultTransport.RoundTrip(r)
}
