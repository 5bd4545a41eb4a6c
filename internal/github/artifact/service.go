package artifact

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
	"regexp"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"salvage/internal/machine/retry"
)

// service is the runner's results service, on behalf of one job.
type service struct {
	base, token string
	run, job    string
	retry       retry.Policy
	expiry      time.Duration
}

func newService(cfg Config) (service, error) {
	if cfg.Token == "" || cfg.ResultsURL == "" {
		return service{}, ErrUnavailable
	}
	address, err := url.Parse(cfg.ResultsURL)
	if err != nil || address.Host == "" {
		return service{}, errors.New("ACTIONS_RESULTS_URL is not a URL")
	}
	// The service checks the token. All that is needed here is the ids that it carries.
	claims := jwt.MapClaims{}
	if _, _, err := jwt.NewParser().ParseUnverified(cfg.Token, claims); err != nil {
		return service{}, errors.New("ACTIONS_RUNTIME_TOKEN is not a JWT")
	}
	scopes, _ := claims["scp"].(string)
	for scope := range strings.FieldsSeq(scopes) {
		if parts := strings.Split(scope, ":"); len(parts) == 3 && parts[0] == "Actions.Results" {
			base := address.Scheme + "://" + address.Host + "/twirp/github.actions.results.api.v1.ArtifactService/"
			return service{base: base, token: cfg.Token, run: parts[1], job: parts[2], retry: cfg.Retry, expiry: cfg.Expiry}, nil
		}
	}
	return service{}, errors.New("ACTIONS_RUNTIME_TOKEN has no Actions.Results scope")
}

// call is for the methods that change something, whose replies say whether they did.
func (s service) call(ctx context.Context, method string, fields map[string]any, reply any) error {
	var data json.RawMessage
	var answer struct{ OK bool }
	if err := s.ask(ctx, method, fields, &data); err != nil {
		return err
	}
	if json.Unmarshal(data, &answer) != nil || !answer.OK || json.Unmarshal(data, reply) != nil {
		return fmt.Errorf("%s: the service did not answer ok", method)
	}
	return nil
}

var fieldName = regexp.MustCompile(`"\w+"\s*:`)

func (s service) ask(ctx context.Context, method string, fields map[string]any, reply any) error {
	fields["workflow_run_backend_id"], fields["workflow_job_run_backend_id"] = s.run, s.job
	body, err := json.Marshal(fields)
	if err != nil {
		return err
	}
	header := http.Header{"Authorization": {"Bearer " + s.token}, "Content-Type": {"application/json"}}
	data, err := s.send(ctx, request{http.MethodPost, s.base + method, header, body, 30 * time.Second})
	if err != nil {
		return fmt.Errorf("%s: %w", method, err)
	}
	// GitHub spells the fields of its replies in snake case, and act in camel case.
	data = fieldName.ReplaceAllFunc(data, func(name []byte) []byte { return bytes.ReplaceAll(name, []byte("_"), nil) })
	if json.Unmarshal(data, reply) != nil {
		return fmt.Errorf("%s: the service did not answer ok", method)
	}
	return nil
}

type request struct {
	method, address string
	header          http.Header
	body            []byte
	timeout         time.Duration
}

// refusal is an answer other than success.
type refusal struct {
	status int
	reason string
	// wait is what the service has asked for.
	wait time.Duration
	// repeated is set if an earlier try may have taken effect.
	repeated bool
}

// Refused reports whether the service has said no, in a way that trying later will not change.
func Refused(err error) bool {
	no, refused := errors.AsType[*refusal](err)
	return refused && !no.isOutage()
}

func (r *refusal) isOutage() bool {
	// A proxy in front of the service gives stray 403s, and calls itself an intermediary.
	byProxy := r.status == http.StatusForbidden && strings.Contains(strings.ToLower(r.reason), "intermediary")
	return byProxy || r.status == http.StatusTooManyRequests || r.status >= http.StatusInternalServerError
}

// marked returns the refusal with what another try may do about it.
func (r *refusal) marked() error {
	overQuota := strings.Contains(strings.ToLower(r.reason), "insufficient usage")
	switch {
	case r.isOutage():
		return retry.After(r.wait, r)
	case r.status == http.StatusForbidden && !overQuota:
		return retry.Brief(r)
	}
	return retry.Final(r)
}

func (r *refusal) Error() string {
	return fmt.Sprintf("the service answered %d: %s", r.status, r.reason)
}

// send repeats a request while its failure may pass. Its errors never hold the address, whose signature is a secret.
func (s service) send(ctx context.Context, r request) ([]byte, error) {
	return s.exchange(ctx, r, func(body io.Reader) ([]byte, error) { return io.ReadAll(io.LimitReader(body, 8<<20)) })
}

// exchange is send with a reader of its own for a reply that is a success.
func (s service) exchange(ctx context.Context, r request, read func(io.Reader) ([]byte, error)) ([]byte, error) {
	var data []byte
	tries := 0
	err := retry.Do(ctx, s.retry, func() (err error) {
		tries++
		data, err = r.try(ctx, read)
		if wrapped, ok := errors.AsType[*url.Error](err); ok {
			return wrapped.Err
		}
		if no, answered := errors.AsType[*refusal](err); answered {
			no.repeated = tries > 1
			return no.marked()
		}
		return err
	})
	return data, err
}

func (r request) try(ctx context.Context, read func(io.Reader) ([]byte, error)) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, r.method, r.address, bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	req.Header = r.header
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	client := http.Client{Timeout: r.timeout, CheckRedirect: stay}
	reply, err := client.Do(req)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	if reply.StatusCode < http.StatusMultipleChoices {
		return read(reply.Body)
	}
	// Only the results service's own message is relayed. The blob store's can quote the signature.
	var twirp struct{ Msg string }
	_ = json.NewDecoder(io.LimitReader(reply.Body, 1<<20)).Decode(&twirp)
	reason := cmp.Or(twirp.Msg, reply.Header.Get("X-Ms-Error-Code"), http.StatusText(reply.StatusCode))
	return nil, &refusal{status: reply.StatusCode, reason: reason, wait: retry.Asked(reply.Header)}
}
