package api

import (
	"context"
	"time"

	"salvage/internal/work"
)

// FindRecentIssue is FindIssue among those that have changed since a moment, which seldom takes more than one request.
func (c *Client) FindRecentIssue(ctx context.Context, marker string, since time.Time) (work.Issue, bool, error) {
	// The hour allows for a clock that no reply has corrected yet.
	return c.findIssue(ctx, marker, c.api.clock.at(since).Add(-time.Hour).UTC())
}
