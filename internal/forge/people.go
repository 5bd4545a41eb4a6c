package forge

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
	if can, known := c.knownWriter(login); known {
		return can, nil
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

func (c *Client) knownWriter(login string) (can, known bool) {
	value, known := c.writers.Load(strings.ToLower(login))
	return value == true, known || login == ""
}

// roster answers CanWrite for many logins in few requests.
type roster struct {
	*Client
	// listed is set once the list of collaborators has been tried, and complete if all of it was read.
	listed, complete bool
}

// learn makes sure that writes knows the logins.
func (r *roster) learn(ctx context.Context, logins []string) error {
	// Up to this many, asking about each is exact and costs little more than a list.
	const few = 3
	unknown := map[string]bool{}
	for _, login := range logins {
		if _, known := r.knownWriter(login); !known {
			unknown[login] = true
		}
	}
	if len(unknown) > few && !r.listed {
		if err := r.list(ctx, len(unknown)); err != nil {
			return err
		}
	}
	if r.complete {
		return nil
	}
	for login := range unknown {
		if _, err := r.CanWrite(ctx, login); err != nil {
			return err
		}
	}
	return nil
}

// list reads the collaborators, unless the token may not or they fill more pages than it is worth.
func (r *roster) list(ctx context.Context, worth int) error {
	r.listed = true
	op := operation{what: "list the collaborators", needs: "contents: read"}
	list := func(ctx context.Context, gh *github.Client, page paging) ([]*github.User, *response, error) {
		return gh.Repositories.ListCollaborators(ctx, r.owner, r.name, &github.ListCollaboratorsOptions{ListOptions: page})
	}
	for users, err := range pages(ctx, r.api, op, list) {
		if IsNotFound(err) || refused(err, http.StatusForbidden, "access") {
			return nil
		} else if err != nil {
			return err
		}
		for _, user := range users.items {
			r.writers.Store(strings.ToLower(user.GetLogin()), user.Permissions["push"])
		}
		if users.left > worth {
			return nil
		}
	}
	r.complete = true
	return nil
}

func (r *roster) writes(login string) bool {
	can, _ := r.knownWriter(login)
	return can
}
