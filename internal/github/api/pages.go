package api

import (
	"cmp"
	"context"
	"iter"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/google/go-github/v60/github"
)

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
type toPage struct {
	address *url.URL
	next    http.RoundTripper
}

func (t toPage) RoundTrip(r *http.Request) (*http.Response, error) {
	if t.address != nil && r.Response == nil {
		r = r.Clone(r.Context())
		r.URL = t.address
	}
	return t.next.RoundTrip(r)
}
