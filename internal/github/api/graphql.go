package api

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/google/go-github/v60/github"
)

// graphql runs a query, or a mutation that does no harm when repeated. A field below the top that is not found
// is left null; every other error in the reply is a failure.
func graphql[T any](ctx context.Context, c *Client, op operation, query string, variables map[string]any) (*T, error) {
	if !strings.HasPrefix(c.graphqlURL, "http") {
		return nil, &Error{
			Op: op.what, Message: "the address of the GraphQL API is not known",
			Remedy: "Set GITHUB_GRAPHQL_URL, for example to https://api.github.com/graphql.",
		}
	}
	return call(ctx, c.api, op, func(ctx context.Context, gh *github.Client) (*T, *response, error) {
		type answerOf struct {
			Data   *T
			Errors graphErrors
		}
		document := map[string]any{"query": query, "variables": variables}
		answer, reply, err := send[answerOf](ctx, gh, http.MethodPost, c.graphqlURL, document)
		if err != nil {
			return nil, reply, err
		}
		missingItem := func(e graphError) bool { return e.Type == "NOT_FOUND" && len(e.Path) > 1 }
		failures := slices.DeleteFunc(answer.Errors, missingItem)
		if len(failures) > 0 {
			return nil, reply, failures
		}
		if answer.Data == nil {
			return nil, reply, graphErrors{{Message: "the reply holds no data"}}
		}
		return answer.Data, reply, nil
	})
}

// byNumber asks for one field of the repository, such as a pull request, for each of some numbers. The field has %d for
// the number. What is gone is nil in the result.
func byNumber[T any](
	ctx context.Context, c *Client, op operation, numbers []int, field, fragments string,
) (map[int]*T, error) {
	query := "query($owner: String!, $name: String!) { repository(owner: $owner, name: $name) {\n"
	for _, number := range numbers {
		query += fmt.Sprintf("n%d: "+field+"\n", number, number)
	}
	variables := map[string]any{"owner": c.owner, "name": c.name}
	data, err := graphql[struct{ Repository map[string]*T }](ctx, c, op, query+"} }\n"+fragments, variables)
	if err != nil {
		return nil, err
	}
	found := map[int]*T{}
	for _, number := range numbers {
		found[number] = data.Repository[fmt.Sprint("n", number)]
	}
	return found, nil
}

type graphError struct {
	Type, Message string
	Path          []any
}

// graphErrors are the failures that GraphQL reports inside a 200.
type graphErrors []graphError

func (g graphErrors) Error() string {
	var messages []string
	for _, e := range g {
		if !slices.Contains(messages, e.Message) {
			messages = append(messages, e.Message)
		}
	}
	return strings.Join(messages, "; ")
}

// restStatus gives what REST would have answered, so that waits and remedies are decided in one place.
var restStatus = map[string]int{
	"RATE_LIMITED": http.StatusTooManyRequests, "RATE_LIMIT": http.StatusTooManyRequests,
	"FORBIDDEN": http.StatusForbidden, "INSUFFICIENT_SCOPES": http.StatusForbidden,
	"NOT_FOUND": http.StatusNotFound, "UNPROCESSABLE": http.StatusUnprocessableEntity,
}

func (g graphErrors) status() int { return cmp.Or(restStatus[g[0].Type], http.StatusOK) }

func (g graphErrors) transient() bool {
	return g[0].Type == "SERVICE_UNAVAILABLE" || g[0].Type == "INTERNAL" ||
		strings.HasPrefix(g[0].Message, "Something went wrong")
}
