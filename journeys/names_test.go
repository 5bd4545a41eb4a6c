package journeys

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/slow"
	"salvage/internal/work"
)

func TestAnOutageAtARepositoryNamedApp403IsNoRefusalOfTheToken(t *testing.T) {
	slow.Test(t)
	w, d := newWorld(t, nil), newDiary(t)
	address, err := url.Parse(w.URL)
	if err != nil {
		t.Fatal(err)
	}
	// The front gives the hub's repository another name, and takes no push until the agent has run.
	proxy := httputil.NewSingleHostReverseProxy(address)
	front := httptest.NewServer(http.HandlerFunc(func(answer http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("service") == "git-receive-pack" && textIn(string(d)) == "" {
			answer.WriteHeader(http.StatusBadGateway)
			return
		}
		r.URL.Path = strings.Replace(r.URL.Path, "/app403", "/"+hub.Name, 1)
		proxy.ServeHTTP(answer, r)
	}))
	t.Cleanup(front.Close)

	step := w.run(agentRuns(d.notes("agent")+fix), "GITHUB_REPOSITORY="+hub.Owner+"/app403",
		"GITHUB_SERVER_URL="+front.URL, "GITHUB_API_URL="+strings.Replace(w.APIURL, w.URL, front.URL, 1))
	wantNoText(t, step.Log(), "may not push")
	wantCode(t, step.Process, work.ExitOK)
	w.wantDraftOf(step.Task())
}
