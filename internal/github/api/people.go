package api

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/google/go-github/v60/github"
)

// identity is the token's own user. A bot's token has none, and its login stays empty.
type identity struct {
	sync.Mutex
	known bool
	login string
}

func isBot(user *github.User) bool { return user.GetType() == "Bot" }

// isOurs reports whether Salvage may have written as this user: a bot, which only the repository's owners can let
// in, or the token's own user.
func (c *Client) isOurs(ctx context.Context, user *github.User) (bool, error) {
	if isBot(user) {
		return true, nil
	}
	c.self.Lock()
	known, login := c.self.known, c.self.login
	c.self.Unlock()
	if !known {
		self, err := call(ctx, c.api, operation{what: "find the token's own user"},
			func(ctx context.Context, gh *github.Client) (*github.User, *response, error) {
				return gh.Users.Get(ctx, "")
			})
		if err != nil && !refused(err, http.StatusForbidden, "not accessible by integration") {
			return false, err
		}
		login = self.GetLogin()
		c.self.Lock()
		c.self.known, c.self.login = true, login
		c.self.Unlock()
	}
	return login != "" && strings.EqualFold(login, user.GetLogin()), nil
}

// CanWrite reports whether a login has write permission, from whatever source. What is not a user has none.
// A failed lookup is an error, and is not remembered.
func (c *Client) CanWrite(ctx context.Context, login string) (bool, error) {
	if can, known := c.writers.Load(strings.ToLower(login)); known || login == "" {
		return can == true, nil
	}
	op := operation{what: "look up the permission of " + login, needs: "contents: read"}
	ask := func(ctx context.Context, gh *github.Client) (*github.RepositoryPermissionLevel, *response, error) {
		return gh.Repositories.GetPermissionLevel(ctx, c.owner, c.name, url.PathEscape(login))
	}
	level, err := call(ctx, c.api, op, ask)
	// Any other 404 means that the token cannot see the repository, which says nothing of the login.
	if err != nil && !refused(err, http.StatusNotFound, "is not a user") {
		return false, err
	}
	can := level.GetPermission() == "admin" || level.GetPermission() == "write"
	c.writers.Store(strings.ToLower(login), can)
	return can, nil
}

// writersAmong returns the logins that have write permission, at one request for each that is new to the client. The
// list of collaborators would be cheaper, but a workflow's token may not see those who have access through a team.
func (c *Client) writersAmong(ctx context.Context, logins []string) (map[string]bool, error) {
	writers := map[string]bool{}
	for _, login := range logins {
		can, err := c.CanWrite(ctx, login)
		if err != nil {
			return nil, err
		}
		writers[login] = can
	}
	return writers, nil
}
