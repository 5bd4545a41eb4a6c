package api

import (
	"context"
	"crypto/rsa"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/google/go-github/v60/github"
)

// installationTokenPrefix starts the tokens of Apps, the job's own among them. They act as bots.
const installationTokenPrefix = "ghs_"

// installation gives tokens of an App for one repository. They last an hour and agents work for longer, so one is
// minted when it is needed, not at the start.
type installation struct {
	app         connection
	owner, name string
	onToken     func(string)

	// turn admits one caller at a time to the fields below. Unlike a mutex, it can be waited for with a context.
	turn    chan struct{}
	id      int64
	current string
	// renewAt is a while before the current token ends, since whoever is given it may need it for a long push.
	renewAt time.Time

	rejected atomic.Pointer[string]
}

func newInstallation(cfg Config, api connection, owner, name string) (*installation, error) {
	id := strings.TrimSpace(cfg.AppID)
	if id == "" {
		return nil, errors.New("app_private_key is set but app_id is empty: set it to the App ID on the App's settings page")
	}
	key, err := parseKey(cfg.AppPrivateKey)
	if err != nil {
		return nil, err
	}
	api.credentials = appKey{id: id, key: key, clock: api.clock}
	return &installation{app: api, owner: owner, name: name, onToken: cfg.OnToken, turn: make(chan struct{}, 1)}, nil
}

// parseKey forgives what pasting does to a PEM file: CRLF, indentation, quotes, and line breaks written as \n.
func parseKey(text string) (*rsa.PrivateKey, error) {
	text = strings.NewReplacer(`\r`, "", `\n`, "\n").Replace(strings.Trim(text, " \t\r\n\"'\ufeff"))
	if text == "" {
		return nil, errors.New("app_id is set but app_private_key is empty: " +
			"check the secret's name, and that this run may read it")
	}
	var pem strings.Builder
	for line := range strings.Lines(text) {
		pem.WriteString(strings.TrimSpace(line) + "\n")
	}
	key, err := jwt.ParseRSAPrivateKeyFromPEM([]byte(pem.String()))
	if err != nil {
		return nil, errors.New("app_private_key is not an RSA private key: give the whole text of the App's .pem file, " +
			"with its BEGIN and END lines")
	}
	return key, nil
}

func (i *installation) token(ctx context.Context) (string, error) {
	select {
	case i.turn <- struct{}{}:
		defer func() { <-i.turn }()
	case <-ctx.Done():
		return "", &Error{Op: "get a token for the App", Message: ctx.Err().Error(), cause: ctx.Err()}
	}
	if rejected := i.rejected.Load(); time.Now().After(i.renewAt) || rejected != nil && *rejected == i.current {
		return i.mint(ctx)
	}
	return i.current, nil
}

func (i *installation) reject(token string) bool {
	i.rejected.Store(&token)
	return true
}

func (i *installation) mint(ctx context.Context) (string, error) {
	repo := i.owner + "/" + i.name
	install := "Install the App on " + repo + ", and check app_id."
	advice := map[int]string{
		http.StatusUnauthorized: "Check that app_id and app_private_key belong to the same App, " +
			"and that the key was not deleted.",
		http.StatusForbidden:           "Check that the App's installation is not suspended.",
		http.StatusNotFound:            install,
		http.StatusUnprocessableEntity: install,
	}
	if i.id == 0 {
		found, err := call(ctx, i.app, operation{what: "find the App's installation on " + repo, advice: advice},
			func(ctx context.Context, gh *github.Client) (*github.Installation, *response, error) {
				return gh.Apps.FindRepositoryInstallation(ctx, i.owner, i.name)
			})
		if err != nil {
			return "", err
		}
		i.id = found.GetID()
	}
	minted, err := call(ctx, i.app, operation{what: "get a token for the App", advice: advice},
		func(ctx context.Context, gh *github.Client) (*github.InstallationToken, *response, error) {
			return gh.Apps.CreateInstallationToken(ctx, i.id, &github.InstallationTokenOptions{Repositories: []string{i.name}})
		})
	if err != nil {
		return "", err
	}
	if i.onToken != nil {
		i.onToken(minted.GetToken())
	}
	life := i.app.clock.until(minted.GetExpiresAt().Time)
	// Round drops the monotonic reading, which stands still while the machine sleeps.
	i.current, i.renewAt = minted.GetToken(), time.Now().Add(life-min(life/2, 10*time.Minute)).Round(0)
	return i.current, nil
}

// appKey signs the short-lived tokens by which an App speaks as itself.
type appKey struct {
	id    string
	key   *rsa.PrivateKey
	clock *serverClock
}

func (a appKey) token(context.Context) (string, error) {
	now := a.clock.at(time.Now())
	return jwt.NewWithClaims(jwt.SigningMethodRS256, jwt.RegisteredClaims{
		Issuer: a.id, IssuedAt: jwt.NewNumericDate(now.Add(-time.Minute)),
		ExpiresAt: jwt.NewNumericDate(now.Add(8 * time.Minute)),
	}).SignedString(a.key)
}

// reject offers another try, since the refusal has shown GitHub's time and ours may have been the fault.
func (appKey) reject(string) bool { return true }
