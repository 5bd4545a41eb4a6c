package api

import (
	"context"
	"crypto/tls"
	_ "embed"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/go-github/v60/github"

	"salvage/internal/machine/retry"
	"salvage/internal/text/table"
)

// Error is a failed operation. Every method of Client fails with one.
type Error struct {
	// Op completes "could not": "open the draft pull request".
	Op string
	// Status is the HTTP status, or 0 if no answer came.
	Status int
	// Message is GitHub's own text with its details, or what kept it from answering.
	Message string
	// Remedy is a sentence that names the setting or permission that mends the failure. It may be empty, and is
	// not part of Error's text.
	Remedy string

	cause     error
	transient bool
	// wait is what GitHub has asked for. limited marks a rate limit, which also shows that the request had no effect.
	wait    time.Duration
	limited bool
}

func (e *Error) Error() string {
	if e.Status < http.StatusMultipleChoices {
		return fmt.Sprintf("could not %s: %s", e.Op, e.Message)
	}
	return fmt.Sprintf("could not %s: GitHub answered %d: %s", e.Op, e.Status, e.Message)
}

// Unwrap gives the context's or the network's error, or ErrHeadMoved or ErrBaseMoved.
func (e *Error) Unwrap() error { return e.cause }

// IsRefusal reports whether GitHub found fault with the request.
func (e *Error) IsRefusal() bool {
	return e.Status >= http.StatusBadRequest && e.Status < http.StatusInternalServerError
}

// Advice returns the remedy.
func (e *Error) Advice() string { return e.Remedy }

// final gives a copy that is not retried, with a note added to its message.
func (e *Error) final(note string, cause error) *Error {
	cause = errors.Join(e.cause, cause)
	return &Error{Op: e.Op, Status: e.Status, Message: e.Message + note, Remedy: e.Remedy, cause: cause}
}

// IsNotFound reports whether the thing does not exist, was deleted, or is hidden from the token.
func IsNotFound(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && (e.Status == http.StatusNotFound || e.Status == http.StatusGone)
}

// refused reports whether GitHub answered with the status and, in any letter case, the text.
func refused(err error, status int, text string) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Status == status && e.says(text)
}

func (e *Error) says(text string) bool {
	return strings.Contains(strings.ToLower(e.Message), strings.ToLower(text))
}

// explain turns what go-github returned into an *Error, and decides whether it is worth another try.
func (c connection) explain(ctx context.Context, op operation, reply *response, err error) *Error {
	e := &Error{Op: op.what, Message: err.Error()}
	graph, isGraph := errors.AsType[graphErrors](err)
	switch {
	case isGraph:
		e.Status, e.transient = graph.status(), graph.transient()
	case reply != nil && reply.StatusCode >= http.StatusMultipleChoices:
		e.Status, e.Message = reply.StatusCode, describe(reply, err)
		// Just after a pull request is opened, a request about it may not find it yet.
		lags := e.Status == http.StatusUnprocessableEntity && e.says("could not resolve to a node")
		e.transient, e.wait = e.Status >= http.StatusInternalServerError || lags, retry.Asked(reply.Header)
	case ctx.Err() != nil:
		e.cause = ctx.Err()
		return e
	case errors.Is(err, context.DeadlineExceeded):
		e.Message, e.transient = fmt.Sprintf("no answer from %s within %s", c.base.Host, c.timeout), true
	default:
		_, distrusted := errors.AsType[*tls.CertificateVerificationError](err)
		e.cause, e.transient = err, !distrusted
	}
	if e.Status == http.StatusForbidden || e.Status == http.StatusTooManyRequests {
		e.wait = c.rateLimitWait(e, reply.Header)
		e.transient, e.limited = e.wait > 0, e.wait > 0
	}
	e.Remedy = op.remedy(e)
	return e
}

// rateLimitWait follows GitHub's rules for both kinds of limit. It is 0 for a refusal of any other kind.
func (c connection) rateLimitWait(e *Error, header http.Header) time.Duration {
	if asked := retry.Asked(header); asked > 0 {
		return asked
	}
	reset, err := strconv.ParseInt(header.Get("X-RateLimit-Reset"), 10, 64)
	if err == nil && header.Get("X-RateLimit-Remaining") == "0" {
		return max(c.clock.until(time.Unix(reset, 0)), time.Second)
	}
	if e.Status == http.StatusTooManyRequests || e.says("rate limit") || e.says("abuse detection") {
		return time.Minute
	}
	return 0
}

// describe gives GitHub's own words. Those of a 422 are in its details, which go-github's text leaves out.
func describe(reply *response, err error) string {
	var text string
	var details []string
	if e, ok := errors.AsType[*github.ErrorResponse](err); ok {
		text = e.Message
		for _, d := range e.Errors {
			if d.Message == "" {
				d.Message = strings.TrimSpace(d.Field + " " + d.Code)
			}
			details = append(details, d.Message)
		}
	} else if e, ok := errors.AsType[*github.RateLimitError](err); ok {
		text = e.Message
	} else if e, ok := errors.AsType[*github.AbuseRateLimitError](err); ok {
		text = e.Message
	}
	if text == "" {
		text = http.StatusText(reply.StatusCode)
	}
	if len(details) > 0 {
		text += ": " + strings.Join(details, "; ")
	}
	return strings.Join(strings.Fields(text), " ")
}

// operation is what a request is for, in the words that its failure needs.
type operation struct {
	// what completes "could not".
	what string
	// needs is the permission, as a workflow spells it.
	needs string
	// advice holds remedies, by status, that fit this operation better than the usual ones.
	advice map[int]string
}

//go:embed refusals.yml
var refusalsFile []byte

var knownRefusals = table.Of[[]struct {
	Says   []string
	Remedy string
}](refusalsFile)

// Unstack is the remedy for a pull request in one of GitHub's own stacks, which is neither merged nor retargeted alone.
const Unstack = "Unstack it on its page, and Salvage keeps the order itself. Or merge the stack there."

func (op operation) remedy(e *Error) string {
	if e.limited {
		return "Run again when the rate limit has lifted, or set app_id and app_private_key: " +
			"an App's limit is its own, and higher."
	}
	for _, known := range knownRefusals() {
		if slices.ContainsFunc(known.Says, e.says) {
			return known.Remedy
		}
	}
	if advice, ok := op.advice[e.Status]; ok {
		return advice
	}
	switch {
	case e.Status == 0:
		return "Check GITHUB_API_URL, and that this machine can reach it."
	case e.Status >= http.StatusInternalServerError:
		return "The fault is GitHub's. Run again later."
	case e.Status >= http.StatusMultipleChoices && e.Status < http.StatusBadRequest:
		return "The repository was renamed or moved, or GITHUB_API_URL is not the API's own address. Use the current one."
	case e.Status == http.StatusUnauthorized:
		return "The token is wrong or has expired. Replace github_token. " +
			"An App token from an earlier step lasts one hour: set app_id and app_private_key instead."
	case e.Status == http.StatusForbidden && op.needs != "":
		return fmt.Sprintf("Add `%s` to the job's `permissions`, or grant the same to the App or token in use. "+
			"A run for a fork's pull request gets a read-only token whatever it asks for.", op.needs)
	case e.Status == http.StatusNotFound && op.needs != "":
		return fmt.Sprintf("Check that it exists, and that the token reaches this repository with `%s`.", op.needs)
	}
	return ""
}
