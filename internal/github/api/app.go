package api

import (
	"context"
	"crypto/rsa"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/google/go-github/v60/github"
	"golang.org/x/oauth2"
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
	current *oauth2.Token
	// margin is how long before its end the current token is replaced.
	margin time.Duration

	rejected atomic.Pointer[oauth2.Token]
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

func (i *installation) token(ctx context.Context) (*oauth2.Token, error) {
	select {
	case i.turn <- struct{}{}:
		defer func() { <-i.turn }()
	case <-ctx.Done():
		return nil, &Error{Op: "get a token for the App", Message: ctx.Err().Error(), cause: ctx.Err()}
	}
	if i.current == i.rejected.Load() {
		i.current = nil
	}
	token, err := oauth2.ReuseTokenSourceWithExpiry(i.current, minter{ctx, i}, i.margin).Token()
	if err == nil {
		i.current = token
	}
	return token, err
}

func (i *installation) reject(token *oauth2.Token) bool {
	i.rejected.Store(token)
	return true
}

// minter is the oauth2.TokenSource of an installation, for the length of one caller's context.
type minter struct {
	ctx context.Context
	*installation
}

func (m minter) Token() (*oauth2.Token, error) {
	repo := m.owner + "/" + m.name
	install := "Install the App on " + repo + ", and check app_id."
	advice := map[int]string{
		http.StatusUnauthorized: "Check that app_id and app_private_key belong to the same App, " +
			"and that the key was not deleted.",
		http.StatusForbidden:           "Check that the App's installation is not suspended.",
		http.StatusNotFound:            install,
		http.StatusUnprocessableEntity: install,
	}
	if m.id == 0 {
		found, err := call(m.ctx, m.app, operation{what: "find the App's installation on " + repo, advice: advice},
			func(ctx context.Context, gh *github.Client) (*github.Installation, *response, error) {
				return gh.Apps.FindRepositoryInstallation(ctx, m.owner, m.name)
			})
		if err != nil {
			return nil, err
		}
		m.id = found.GetID()
	}
	minted, err := call(m.ctx, m.app, operation{what: "get a token for the App", advice: advice},
		func(ctx context.Context, gh *github.Client) (*github.InstallationToken, *response, error) {
			return gh.Apps.CreateInstallationToken(ctx, m.id, &github.InstallationTokenOptions{Repositories: []string{m.name}})
		})
	if err != nil {
		return nil, err
	}
	if m.onToken != nil {
		m.onToken(minted.GetToken())
	}
	life := m.app.clock.until(minted.GetExpiresAt().Time)
	// Whoever is given the token may need it for a long push.
	m.margin = min(life/2, 10*time.Minute)
	return &oauth2.Token{AccessToken: minted.GetToken(), Expiry: time.Now().Add(life)}, nil
}

// appKey signs the short-lived tokens by which an App speaks as itself.
type appKey struct {
	id    string
	key   *rsa.PrivateKey
	clock *serverClock
}

func (a appKey) token(context.Context) (*oauth2.Token, error) {
	now := a.clock.at(time.Now())
	signed, err := jwt.NewWithClaims(jwt.SigningMethodRS256, jwt.RegisteredClaims{
		Issuer: a.id, IssuedAt: jwt.NewNumericDate(now.Add(-time.Minute)),
		ExpiresAt: jwt.NewNumericDate(now.Add(8 * time.Minute)),
	}).SignedString(a.key)
	if err != nil {
		return nil, fmt.Errorf("sign with app_private_key: %w", err)
	}
	return &oauth2.Token{AccessToken: signed}, nil
}

// reject offers another try, since the refusal has shown GitHub's time and ours may have been the fault.
func (appKey) reject(*oauth2.Token) bool { return true }
