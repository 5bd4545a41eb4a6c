package hub

import (
	"cmp"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// The App that is installed on the repository. Its key is AppKey.
const (
	AppID  = "4242"
	AppBot = "salvage-app[bot]"

	installationID = 77
)

// access is who may do what.
type access struct {
	tokens map[string]grant
	// roles maps lower-case logins of collaborators to admin, maintain, write, triage or read.
	roles map[string]string
	// denied holds what installation tokens lack, as "contents: write".
	denied    map[string]bool
	tokenLife time.Duration
}

type grant struct {
	login   string
	expires time.Time
}

func newAccess() access {
	return access{
		tokens: map[string]grant{Token: {login: Bot}, ReadToken: {login: Bot}}, roles: map[string]string{Writer: "write"},
		denied: map[string]bool{}, tokenLife: time.Hour,
	}
}

// SetRole makes a login a collaborator: admin, maintain, write, triage or read.
func (h *Hub) SetRole(login, role string) {
	defer h.lock()()
	h.access.roles[strings.ToLower(login)] = role
}

// TokenFor gives a personal access token, which may do what the login's role allows.
func (h *Hub) TokenFor(login string) string {
	defer h.lock()()
	token := "ghp_token-of-" + login
	h.access.tokens[token] = grant{login: login}
	return token
}

// Deny takes permissions, spelled as "pull-requests: write", from the job's token and the App's.
func (h *Hub) Deny(permissions ...string) {
	defer h.lock()()
	for _, permission := range permissions {
		h.access.denied[permission] = true
	}
}

// SetTokenLife sets how long the App's tokens last from now on, for the API and for git alike.
func (h *Hub) SetTokenLife(life time.Duration) {
	defer h.lock()()
	h.access.tokenLife = life
}

// RevokeAppTokens ends the tokens that the App has minted so far.
func (h *Hub) RevokeAppTokens() {
	defer h.lock()()
	maps.DeleteFunc(h.access.tokens, func(_ string, g grant) bool { return g.login == AppBot })
}

var appKey = sync.OnceValue(func() *rsa.PrivateKey {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		panic(err)
	}
	return key
})

// AppKey gives the App's private key as GitHub hands it out. It is made anew for each test process.
func AppKey() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(appKey())}))
}

// tokenOf reads a token in any of the forms that GitHub takes.
func tokenOf(r *http.Request) string {
	if user, password, ok := r.BasicAuth(); ok {
		return cmp.Or(password, user)
	}
	_, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return token
}

// loginOf is empty for a token that is unknown or has expired.
func (h *Hub) loginOf(token string) string {
	g := h.access.tokens[token]
	if !g.expires.IsZero() && !h.now().Before(g.expires) {
		return ""
	}
	return g.login
}

func (h *Hub) role(login string) string {
	return cmp.Or(h.access.roles[strings.ToLower(login)], "read")
}

func (h *Hub) writes(login string) bool {
	return slices.Contains([]string{"admin", "maintain", "write"}, h.role(login))
}

// may reports whether a request's token has a permission. Any person may read, comment and open issues.
func (h *Hub) may(r *http.Request, permission string) bool {
	login := h.loginOf(tokenOf(r))
	if isBot(login) {
		return !h.access.denied[permission] && (tokenOf(r) != ReadToken || !strings.HasSuffix(permission, ": write"))
	}
	return h.writes(login) || !strings.HasSuffix(permission, ": write") || permission == "issues: write"
}

func (h *Hub) isApp(token string) bool {
	parsed, err := jwt.Parse(token, func(*jwt.Token) (any, error) { return &appKey().PublicKey, nil },
		jwt.WithValidMethods([]string{"RS256"}), jwt.WithIssuer(AppID),
		jwt.WithIssuedAt(), jwt.WithExpirationRequired(), jwt.WithTimeFunc(h.now))
	if err != nil {
		return false
	}
	expires, err := parsed.Claims.GetExpirationTime()
	return err == nil && expires.Sub(h.now()) <= 10*time.Minute
}

func (h *Hub) getInstallation(*request) reply {
	return ok(object{
		"id": installationID, "app_id": 4242, "app_slug": "salvage-app", "target_id": 1, "target_type": "Organization",
		"single_file_name": nil, "repository_selection": "selected", "events": []string{}, "account": nil,
		"access_tokens_url": fmt.Sprintf("%s/app/installations/%d/access_tokens", h.APIURL, installationID),
		"html_url":          h.URL + "/settings/installations", "repositories_url": h.APIURL + "/installation/repositories",
		"permissions": object{"contents": "write", "issues": "write", "pull_requests": "write", "statuses": "write"},
		"created_at":  founded, "updated_at": founded, "suspended_by": nil, "suspended_at": nil,
	})
}

func (h *Hub) mintToken(r *request) reply {
	if r.number("id") != installationID {
		return notFound()
	}
	if slices.ContainsFunc(r.in.Repositories, func(name string) bool { return name != Name }) {
		return refuse(http.StatusUnprocessableEntity,
			"There is at least one repository that does not exist or is not accessible to the parent installation.")
	}
	token, expires := "ghs_"+AppID+"_minted."+rand.Text(), h.now().Add(h.access.tokenLife)
	h.access.tokens[token] = grant{login: AppBot, expires: expires}
	return created(object{"token": token, "expires_at": stamp(expires), "repository_selection": "selected"})
}

func (h *Hub) getUser(r *request) reply {
	if isBot(r.login) {
		return forbidden(r.login)
	}
	return ok(h.userJSON(r.login).with(object{
		"user_view_type": "public", "bio": nil, "blog": nil, "company": nil,
		"email": nil, "hireable": nil, "location": nil, "name": nil,
		"followers": 0, "following": 0, "public_gists": 0, "public_repos": 0, "created_at": founded, "updated_at": founded,
	}))
}

func (h *Hub) getPermission(r *request) reply {
	login := r.PathValue("login")
	if isBot(login) {
		return refuse(http.StatusNotFound, login+" is not a user")
	}
	role := h.role(login)
	permission := cmp.Or(map[string]string{"maintain": "write", "triage": "read"}[role], role)
	return ok(object{"permission": permission, "role_name": role, "user": h.collaboratorJSON(login)})
}
