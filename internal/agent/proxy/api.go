package proxy

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// API is a provider's way of being called.
type API struct {
	Name string
	// Keys are the variables that carry a key for it, and Addresses those that carry its base URL. The first of each
	// is the usual one.
	Keys, Addresses []string

	// home is its maker's base URL, and version what its maker's paths begin with.
	home, version string
	// calls matches the requests that make a model work, and questions those that ask about one or search the web. Both
	// are a method and a path, less the base URL and any version.
	calls, questions *regexp.Regexp
}

// modelName has no segment that could lead elsewhere, such as "..".
const modelName = `\w[\w.@-]*(/\w[\w.@-]*)*`

func requests(pattern string) *regexp.Regexp { return regexp.MustCompile(`^(` + pattern + `)$`) }

// The APIs that can be proxied.
var (
	Anthropic = &API{
		Name: "Anthropic", Keys: []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"},
		Addresses: []string{"ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE"},
		home:      "https://api.anthropic.com", version: "/v1",
		calls:     requests(`POST /messages`),
		questions: requests(`POST /messages/count_tokens|GET /models(/\w[\w.@-]*)?`),
	}
	OpenAI = &API{
		Name: "OpenAI", Keys: []string{"OPENAI_API_KEY", "CODEX_API_KEY"},
		Addresses: []string{"OPENAI_BASE_URL", "OPENAI_API_BASE"},
		home:      "https://api.openai.com/v1", version: "/v1",
		calls:     requests(`POST /(chat/completions|responses|responses/compact|embeddings)`),
		questions: requests(`POST /(responses/input_tokens|alpha/search)|GET /models(/\w[\w.@:-]*)?`),
	}
	Gemini = &API{
		Name: "Gemini", Keys: []string{"GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"},
		Addresses: []string{"GOOGLE_GEMINI_BASE_URL", "GEMINI_API_BASE"},
		home:      "https://generativelanguage.googleapis.com", version: "/v1beta",
		calls: requests(`POST /models/` + modelName + `:(generateContent|streamGenerateContent)`),
		questions: requests(`POST /models/` + modelName + `:(countTokens|embedContent|batchEmbedContents)` +
			`|GET /models(/\w[\w.@-]*)?`),
	}
	APIs = []*API{Anthropic, OpenAI, Gemini}
)

// Provider is where the calls of one API go, and with which keys.
type Provider struct {
	API *API
	URL *url.URL
	// Variable gave the URL. It is empty for the maker's own.
	Variable string
	// keys maps the variables that are set to their values.
	keys map[string]string
}

// Providers gives one for each API that an environment has a key for. Its error is for the user, and has the remedy.
func Providers(getenv func(string) string) (found []Provider, err error) {
	for _, api := range APIs {
		p := Provider{API: api, keys: map[string]string{}}
		for _, name := range api.Keys {
			if key := strings.TrimSpace(getenv(name)); key != "" {
				p.keys[name] = key
			}
		}
		if len(p.keys) == 0 {
			continue
		}
		if err := p.locate(getenv); err != nil {
			return nil, err
		}
		found = append(found, p)
	}
	return found, nil
}

func (p *Provider) locate(getenv func(string) string) (err error) {
	address := ""
	for _, name := range p.API.Addresses {
		switch value := strings.TrimRight(strings.TrimSpace(getenv(name)), "/"); {
		case value == "" || value == address:
		case address != "":
			return fmt.Errorf("%s and %s name different addresses; unset one of them", p.Variable, name)
		default:
			address, p.Variable = value, name
		}
	}
	// Neither message quotes the value, which may hold a password.
	p.URL, err = url.Parse(cmp.Or(address, p.API.home))
	switch {
	case err != nil || p.URL.Hostname() == "" || !slices.Contains([]string{"http", "https"}, p.URL.Scheme):
		return fmt.Errorf("%s is not an http or https address; write it like %s", p.Variable, p.API.home)
	case p.URL.User != nil || p.URL.RawQuery != "" || p.URL.Fragment != "":
		return fmt.Errorf("%s holds a login or a query; give it only a host and a path", p.Variable)
	}
	return nil
}

// kind is what a request is for.
type kind int

const (
	forbidden kind = iota
	question
	call
)

var apiVersion = regexp.MustCompile(`^/v\d+((alpha|beta)\d*)?/`)

// route tells what a request is for, and its path at the provider. The proxy's address has the path of the provider's,
// so a gateway is asked just what the agent would have asked it.
func (p Provider) route(r *http.Request) (kind, string) {
	path := r.URL.Path
	rest, under := strings.CutPrefix(path, p.URL.Path)
	// Libraries disagree on whether the version is part of a base URL.
	if p.Variable == "" && !apiVersion.MatchString(path) {
		path = p.API.version + path
	}
	switch request := r.Method + " " + apiVersion.ReplaceAllString(rest, "/"); {
	case !under:
	case p.API.calls.MatchString(request):
		return call, path
	case p.API.questions.MatchString(request):
		return question, path
	}
	return forbidden, ""
}
