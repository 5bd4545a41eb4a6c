//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"salvage/internal/testkit/hub"
)

// conforms checks every API call that the hub has seen against GitHub's own descriptions: REST requests and
// replies against OpenAPI, and GraphQL documents against the schema.
func conforms(t *testing.T, h *hub.Hub) {
	t.Helper()
	queries := map[string]bool{}
	for _, call := range h.Calls(hub.API) {
		if call.Path == "/graphql" {
			var body struct{ Query string }
			check(t, json.Unmarshal(call.Body, &body))
			queries[body.Query] = true
		} else if err := validateREST(t.Context(), description(t), call); err != nil {
			t.Errorf("%v: %.1000v", call, err)
		}
	}
	for query := range queries {
		if err := validateGraphQL(t, query); err != nil {
			t.Errorf("%v\nin the query:\n%.1000s", err, query)
		}
	}
}

var loadDescription = sync.OnceValues(func() (*openapi3.T, error) {
	const file = "@octokit/openapi/generated/api.github.com.json"
	return openapi3.NewLoader().LoadFromFile(filepath.Join(os.Getenv("SALVAGE_E2E_NODE_MODULES"), file))
})

func description(t *testing.T) *openapi3.T {
	t.Helper()
	nodeModules(t)
	doc, err := loadDescription()
	check(t, err)
	return doc
}

func validateREST(ctx context.Context, doc *openapi3.T, call hub.Call) error {
	route, parameters := findRoute(doc, call)
	if route == nil {
		return errors.New("GitHub has no such operation")
	}
	// GitHub ignores what it does not know, so a misspelled name would otherwise pass.
	for name := range call.Query {
		if route.Operation.Parameters.GetByInAndName("query", name) == nil {
			return fmt.Errorf("%s has no parameter %q", route.Operation.OperationID, name)
		}
	}
	var fields map[string]any
	if json.Unmarshal(call.Body, &fields) == nil && route.Operation.RequestBody != nil {
		known := route.Operation.RequestBody.Value.Content.Get("application/json").Schema.Value.Properties
		for name := range fields {
			if len(known) > 0 && known[name] == nil {
				return fmt.Errorf("%s has no field %q", route.Operation.OperationID, name)
			}
		}
	}

	request := &openapi3filter.RequestValidationInput{
		Request: &http.Request{
			Method: call.Method, URL: &url.URL{Path: call.Path, RawQuery: call.Query.Encode()}, Header: call.Header,
			Body: io.NopCloser(bytes.NewReader(call.Body)),
		},
		Route: route, PathParams: parameters, Options: &openapi3filter.Options{SkipSettingDefaults: true},
	}
	if err := openapi3filter.ValidateRequest(ctx, request); err != nil || call.Faulted || call.Status == 0 {
		return err
	}
	return openapi3filter.ValidateResponse(ctx, &openapi3filter.ResponseValidationInput{
		RequestValidationInput: request, Status: call.Status, Header: call.ReplyHeader,
		Body: io.NopCloser(bytes.NewReader(call.Reply)),
		// The description leaves out refusals that any operation can meet, such as 401.
		Options: &openapi3filter.Options{IncludeResponseStatus: call.Status < http.StatusBadRequest},
	})
}

// findRoute picks the matching path with the fewest parameters. kin-openapi's routers insist on the description's
// own host, or on a description that passes their validation.
func findRoute(doc *openapi3.T, call hub.Call) (route *routers.Route, parameters map[string]string) {
	for path, item := range doc.Paths.Map() {
		found := map[string]string{}
		patterns, segments := strings.Split(path, "/"), strings.Split(call.Path, "/")
		if strings.HasSuffix(path, "/branches/{branch}") { // its slashes were escaped
			segments = strings.SplitN(call.Path, "/", len(patterns))
		}
		matches := slices.EqualFunc(patterns, segments, func(pattern, segment string) bool {
			if strings.HasPrefix(pattern, "{") {
				found[strings.Trim(pattern, "{}")] = segment
				return true
			}
			return pattern == segment
		})
		operation := item.GetOperation(call.Method)
		if matches && operation != nil && (route == nil || len(found) < len(parameters)) {
			route = &routers.Route{Spec: doc, Path: path, PathItem: item, Method: call.Method, Operation: operation}
			parameters = found
		}
	}
	return route, parameters
}

func validateGraphQL(t *testing.T, query string) error {
	t.Helper()
	const script = `import { validate } from "@octokit/graphql-schema";
		for (const error of validate(process.argv[1])) { console.log(error.message); process.exitCode = 1; }`
	cmd := command(t, "node", "--input-type=module", "--eval", script, query)
	cmd.Dir = filepath.Dir(nodeModules(t))
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
}
