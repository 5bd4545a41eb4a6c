package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"salvage/internal/work"

	"github.com/google/go-github/v60/github"
)

// The refusals of a merge after which its result must be verified anew. Test for them with errors.Is.
var (
	ErrHeadMoved = errors.New("the head moved")
	ErrBaseMoved = errors.New("the base moved")
)

// ErrMethodOff is the refusal of a merge after which another method may work.
var ErrMethodOff = errors.New("the method is not allowed")

// Merge merges a pull request if its head is sha, and returns the new commit. The message is used even if empty,
// so that GitHub does not fill in text that may close issues.
func (c *Client) Merge(
	ctx context.Context, number int, method work.MergeMethod, sha, title, message string,
) (string, error) {
	op := operation{what: fmt.Sprintf("merge pull request %d", number), needs: "contents: write"}
	if sha == "" {
		// go-github would leave the field out, and GitHub would merge whatever the head is.
		return "", &Error{Op: op.what, Message: "no verified commit was named"}
	}
	commit, err := callOnce(ctx, c.api, op, func(ctx context.Context, gh *github.Client) (string, *response, error) {
		result, reply, err := gh.PullRequests.Merge(ctx, c.owner, c.name, number, message,
			&github.PullRequestOptions{SHA: sha, MergeMethod: string(method), CommitTitle: title, DontDefaultIfBlank: true})
		if err == nil && !result.GetMerged() {
			err = fmt.Errorf("GitHub did not merge: %s", result.GetMessage())
		}
		return result.GetSHA(), reply, err
	}, func() (string, bool, error) {
		pull, err := c.getPull(ctx, number)
		return pull.GetMergeCommitSHA(), pull.GetMerged() && pull.GetHead().GetSHA() == sha, err
	})
	failure, failed := errors.AsType[*Error](err)
	switch {
	case !failed:
		return commit, err
	case failure.says("base branch was modified"):
		failure.cause = ErrBaseMoved
	case failure.Status == http.StatusMethodNotAllowed && failure.says("are not allowed"):
		failure.cause = ErrMethodOff
	case failure.Status == http.StatusConflict:
		failure.cause = ErrHeadMoved
	}
	return "", failure
}

// Enqueue adds a pull request, named by its NodeID, to its base's merge queue if its head is sha.
func (c *Client) Enqueue(ctx context.Context, nodeID, sha string) error {
	const query = "mutation($id: ID!, $head: GitObjectID!) { " +
		"enqueuePullRequest(input: {pullRequestId: $id, expectedHeadOid: $head}) { mergeQueueEntry { position } } }"
	op := operation{what: "add the pull request to the merge queue", needs: "contents: write"}
	_, err := graphql[struct{}](ctx, c, op, query, map[string]any{"id": nodeID, "head": sha})
	if failure, ok := errors.AsType[*Error](err); ok && failure.says("already in the queue") { // an answer was lost
		return nil
	}
	return err
}

// MarkReady turns a draft, named by its NodeID, into a pull request that is ready for review.
func (c *Client) MarkReady(ctx context.Context, nodeID string) error {
	return c.setStage(ctx, "mark the pull request ready", "markPullRequestReadyForReview", nodeID)
}

// ConvertToDraft turns a pull request, named by its NodeID, back into a draft.
func (c *Client) ConvertToDraft(ctx context.Context, nodeID string) error {
	return c.setStage(ctx, "turn the pull request back into a draft", "convertPullRequestToDraft", nodeID)
}

// setStage uses GraphQL because REST accepts a change of `draft` and ignores it.
func (c *Client) setStage(ctx context.Context, what, mutation, nodeID string) error {
	op := operation{what: what, needs: writePulls, advice: map[int]string{
		http.StatusForbidden: "Add both `contents: write` and `pull-requests: write` to the job's `permissions`, " +
			"or grant the same to the App or token in use.",
	}}
	query := "mutation($id: ID!) { " + mutation + "(input: {pullRequestId: $id}) { pullRequest { isDraft } } }"
	_, err := graphql[struct{}](ctx, c, op, query, map[string]any{"id": nodeID})
	return err
}
