package hub

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	jsonType = "application/json; charset=utf-8"
	docsURL  = "https://docs.github.com/rest"
	// asApp stands in the place of a permission for what only the App itself may ask.
	asApp = "app"
)

func (h *Hub) newRoutes() *http.ServeMux {
	mux := http.NewServeMux()
	const repo = apiRoot + "/repos/" + Repo
	route := func(method, path, needs string, handle func(*request) reply) {
		mux.Handle(method+" "+path, h.endpoint(needs, handle))
	}
	route("GET", apiRoot+"/user", "", h.getUser)
	route("POST", apiRoot+"/app/installations/{id}/access_tokens", asApp, h.mintToken)
	route("POST", graphqlPath, "", h.graphql)
	route("GET", repo, "", h.getRepository)
	route("GET", repo+"/installation", asApp, h.getInstallation)
	route("GET", repo+"/collaborators/{login}/permission", "", h.getPermission)
	route("GET", repo+"/rules/branches/{branch...}", "", h.listBranchRules)
	route("POST", repo+"/git/commits", "contents: write", h.createCommit)
	route("GET", repo+"/rulesets/{id}", "", h.getRuleset)
	route("GET", repo+"/issues", "issues: read", h.listIssues)
	route("POST", repo+"/issues", "issues: write", h.createIssue)
	route("GET", repo+"/issues/comments", "issues: read", h.listAllComments)
	route("GET", repo+"/issues/{n}", "", h.onTopic("read", h.getIssue))
	route("PATCH", repo+"/issues/{n}", "", h.onTopic("write", h.editIssue))
	route("POST", repo+"/issues/{n}/labels", "", h.onTopic("write", h.addLabels))
	route("GET", repo+"/issues/{n}/comments", "", h.onTopic("read", h.listComments))
	route("POST", repo+"/issues/{n}/comments", "", h.onTopic("write", h.createComment))
	route("PATCH", repo+"/issues/comments/{id}", "", h.onComment(h.editComment))
	route("POST", repo+"/issues/comments/{id}/reactions", "", h.onComment(h.react))
	route("GET", repo+"/pulls", "pull-requests: read", h.listPulls)
	route("POST", repo+"/pulls", "pull-requests: write", h.createPull)
	route("GET", repo+"/pulls/{n}", "pull-requests: read", h.onPull(h.getPull))
	route("PATCH", repo+"/pulls/{n}", "pull-requests: write", h.onPull(h.editPull))
	route("POST", repo+"/pulls/{n}/requested_reviewers", "pull-requests: write", h.onPull(h.requestReviewers))
	route("GET", repo+"/pulls/{n}/comments", "pull-requests: read", h.onPull(h.listLineComments))
	route("POST", repo+"/pulls/{n}/comments/{id}/replies", "pull-requests: write", h.onPull(h.replyInThread))
	route("GET", repo+"/pulls/{n}/reviews", "pull-requests: read", h.onPull(h.listReviews))
	route("PUT", repo+"/pulls/{n}/merge", "contents: write", h.onPull(h.merge))
	route("POST", repo+"/statuses/{sha}", "statuses: write", h.createStatus)
	route("GET", repo+"/commits/{sha}/check-runs", "checks: read", h.listCheckRuns)
	route("GET", repo+"/check-runs/{id}/annotations", "checks: read", h.listAnnotations)
	route("GET", repo+"/actions/jobs/{id}/logs", "actions: read", h.redirectToLog)
	route("GET", repo+"/branches/{branch...}", "contents: read", h.getBranch)
	route("GET", repo+"/commits/{sha}/statuses", "statuses: read", h.listStatuses)
	mux.HandleFunc("/api/", func(w http.ResponseWriter, _ *http.Request) { notFound().write(w) })

	mux.HandleFunc("/"+Repo+"/{rest...}", h.serveGit)
	mux.HandleFunc("/"+Repo+".git/{rest...}", h.serveGit)
	mux.HandleFunc("POST "+lfsRoot+"objects/batch", h.serveLFSBatch)
	mux.HandleFunc(lfsObjects+"{oid}", h.serveLFSObject)
	mux.HandleFunc("POST "+twirpRoot+"{method}", h.serveResults)
	mux.HandleFunc("GET "+logRoot+"{id}", h.serveLog)
	mux.HandleFunc(blobRoot+"{id}", h.serveBlob)
	return mux
}

// request is an API request from someone who may make it.
type request struct {
	*http.Request
	login string
	in    input
}

// input has the fields of every request body. A pointer tells absent from empty.
type input struct {
	Title, Body               *string
	State, Head, Base         string
	Draft                     bool
	Labels, Reviewers         []string
	TeamReviewers             []string `json:"team_reviewers"`
	Content                   string
	SHA, Context, Description string
	TargetURL                 string  `json:"target_url"`
	MergeMethod               string  `json:"merge_method"`
	CommitTitle               string  `json:"commit_title"`
	CommitMessage             *string `json:"commit_message"`
	Message, Tree             string
	Parents                   []string
	Author                    any
	Repositories              []string
	Query                     string
	Variables                 struct{ ID, Owner, Name, Head string }
}

func (r *request) number(name string) int {
	n, _ := strconv.Atoi(r.PathValue(name))
	return n
}

func (h *Hub) endpoint(needs string, handle func(*request) reply) http.HandlerFunc {
	return func(w http.ResponseWriter, raw *http.Request) {
		defer h.lock()()
		r := &request{Request: raw, login: h.loginOf(tokenOf(raw))}
		body, _ := io.ReadAll(raw.Body)
		switch {
		case needs == asApp && !h.isApp(tokenOf(raw)):
			refuse(http.StatusUnauthorized, "A JSON web token could not be decoded").write(w)
		case needs != asApp && r.login == "":
			refuse(http.StatusUnauthorized, "Bad credentials").write(w)
		case !h.may(r.Request, needs):
			forbidden(r.login).write(w)
		case len(body) > 0 && json.Unmarshal(body, &r.in) != nil:
			refuse(http.StatusBadRequest, "Problems parsing JSON").write(w)
		default:
			handle(r).write(w)
		}
	}
}

type reply struct {
	status int
	body   any
	// link names other pages, and location is where a redirect leads.
	link, location string
}

func (r reply) write(w http.ResponseWriter) {
	if r.location != "" {
		w.Header().Set("Location", r.location)
		w.WriteHeader(r.status)
		return
	}
	w.Header().Set("Content-Type", jsonType)
	if r.link != "" {
		w.Header().Set("Link", r.link)
	}
	w.WriteHeader(r.status)
	_ = json.NewEncoder(w).Encode(r.body)
}

func ok(body any) reply      { return reply{status: http.StatusOK, body: body} }
func created(body any) reply { return reply{status: http.StatusCreated, body: body} }
func notFound() reply        { return refuse(http.StatusNotFound, "Not Found") }

func refuse(status int, message string) reply {
	body := object{"message": message, "documentation_url": docsURL, "status": strconv.Itoa(status)}
	return reply{status: status, body: body}
}

func forbidden(login string) reply {
	if isBot(login) {
		return refuse(http.StatusForbidden, "Resource not accessible by integration")
	}
	return refuse(http.StatusForbidden, "Resource not accessible by personal access token")
}

// invalid is a 422, whose reason is in its detail and not in its message.
func invalid(detail object) reply {
	return reply{status: http.StatusUnprocessableEntity, body: object{
		"message": "Validation Failed", "documentation_url": docsURL,
		"errors": []object{object{"code": "custom"}.with(detail)},
	}}
}

// tooLong gives the detail of a 422 for the first of a body's texts that exceeds its limit, or nil.
func (in input) tooLong() object {
	for _, f := range []struct {
		name  string
		text  *string
		limit int
	}{{"title", in.Title, 256}, {"body", in.Body, 65536}, {"description", &in.Description, 140}} {
		if f.text != nil && utf8.RuneCountInString(*f.text) > f.limit {
			return object{"field": f.name, "message": fmt.Sprintf("%s is too long (maximum is %d characters)", f.name, f.limit)}
		}
	}
	return nil
}

// paged answers with one page of a list and the links to the others.
func paged[T any](h *Hub, r *request, all []T, render func(T) object) reply {
	query := r.URL.Query()
	number, _ := strconv.Atoi(query.Get("page"))
	size, _ := strconv.Atoi(query.Get("per_page"))
	number, size = max(number, 1), min(cmp.Or(max(size, 0), 30), 100)
	list := []object{}
	for _, item := range all[min((number-1)*size, len(all)):min(number*size, len(all))] {
		list = append(list, render(item))
	}
	var links []string
	link := func(rel string, to int) {
		other := maps.Clone(query)
		other.Set("page", strconv.Itoa(to))
		links = append(links, fmt.Sprintf(`<%s%s?%s>; rel=%q`, h.URL, r.URL.Path, other.Encode(), rel))
	}
	if last := (len(all) + size - 1) / size; number < last {
		link("next", number+1)
		link("last", last)
	}
	if number > 1 {
		link("prev", number-1)
		link("first", 1)
	}
	return reply{status: http.StatusOK, body: list, link: strings.Join(links, ", ")}
}
