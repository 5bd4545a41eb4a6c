package hub

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// serveGit checks credentials and the repository's rules, and leaves the rest to git.
func (h *Hub) serveGit(w http.ResponseWriter, r *http.Request) {
	receiving := r.PathValue("rest") == "git-receive-pack"
	h.mu.Lock()
	login := h.loginOf(tokenOf(r))
	allowed := h.may(r, "contents: write") || !receiving && r.URL.Query().Get("service") != "git-receive-pack"
	h.mu.Unlock()
	_, _, basic := r.BasicAuth()
	switch {
	case len(r.Header.Values("Authorization")) > 1:
		http.Error(w, `Duplicate header: "Authorization"`, http.StatusBadRequest)
		return
	case login == "" || !basic:
		w.Header().Set("WWW-Authenticate", `Basic realm="GitHub"`)
		http.Error(w, "Invalid username or token.", http.StatusUnauthorized)
		return
	case !allowed:
		http.Error(w, fmt.Sprintf("Permission to %s.git denied to %s.", Repo, login), http.StatusForbidden)
		return
	}

	if receiving {
		defer h.lock()()
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		push := parsePush(body)
		if reason, messages := h.judge(push, login); reason != "" {
			push.refuse(w, reason, messages)
			return
		}
		defer h.sync()
	}
	h.runService(w, r)
}

// runService does the job of git http-backend, which would add two processes to every request.
func (h *Hub) runService(w http.ResponseWriter, r *http.Request) {
	service, kind, args := r.PathValue("rest"), "result", []string{"--stateless-rpc", "."}
	if service == "info/refs" {
		service, kind, args = r.URL.Query().Get("service"), "advertisement", append(args, "--advertise-refs")
	}
	if service != "git-upload-pack" && service != "git-receive-pack" {
		http.NotFound(w, r)
		return
	}
	body := io.Reader(r.Body)
	if r.Header.Get("Content-Encoding") == "gzip" {
		unzipped, err := gzip.NewReader(body)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		body = unzipped
	}
	w.Header().Set("Content-Type", "application/x-"+service+"-"+kind)
	if kind == "advertisement" {
		fmt.Fprint(w, packet("# service="+service+"\n"), "0000")
	}
	request, _ := io.ReadAll(body) // git reports a request that is cut short, as it does its other failures
	env := []string{"GIT_PROTOCOL=" + r.Header.Get("Git-Protocol")}
	answer, _ := h.run(h.Dir, env, request, append([]string{strings.TrimPrefix(service, "git-")}, args...)...)
	fmt.Fprint(w, answer)
}

func packet(text string) string { return fmt.Sprintf("%04x%s", len(text)+4, text) }

// push is the request of git's receive-pack protocol.
type push struct {
	refs []string
	// tips are the new values of the refs that are not being deleted.
	tips []string
	pack []byte
}

func parsePush(body []byte) push {
	var p push
	for len(body) >= 4 {
		size, err := strconv.ParseUint(string(body[:4]), 16, 16)
		if err != nil || size < 4 || int(size) > len(body) {
			p.pack = body[4:]
			break
		}
		command, _, _ := strings.Cut(string(body[4:size]), "\x00")
		if fields := strings.Fields(command); len(fields) == 3 {
			p.refs = append(p.refs, fields[2])
			if strings.Trim(fields[1], "0") != "" {
				p.tips = append(p.tips, fields[1])
			}
		}
		body = body[size:]
	}
	return p
}

// refuse answers by itself because a hook cannot choose the reason that git prints beside each ref, and that is
// where GitHub says why.
func (p push) refuse(w http.ResponseWriter, reason, messages string) {
	w.Header().Set("Content-Type", "application/x-git-receive-pack-result")
	for line := range strings.Lines(messages) {
		fmt.Fprint(w, packet("\x02"+line))
	}
	fmt.Fprint(w, packet("\x01"+packet("unpack ok\n")))
	for _, ref := range p.refs {
		fmt.Fprint(w, packet("\x01"+packet("ng "+ref+" "+reason+"\n")))
	}
	fmt.Fprint(w, packet("\x010000"), "0000")
}

const (
	violations      = "push declined due to repository rule violations"
	workflowRefusal = "refusing to allow a %s to create or update workflow `%s` without %s"
)

// judge gives the reason to refuse a push, or "", and the lines that git shows after "remote:".
func (h *Hub) judge(p push, login string) (reason, messages string) {
	if len(p.refs) == 0 {
		return "", ""
	}
	ruleset := "error: GH013: Repository rule violations found for " + p.refs[0] + ".\n\n"
	if h.rules.noPushes {
		return violations, ruleset + "- Cannot create ref due to creations being restricted.\n\n"
	}
	if words := h.violation(p, login); words != "" {
		return violations, ruleset + "- " + words + "\n\n"
	}
	// Deflate cannot fit a file that is too large into a smaller pack than this.
	const roomForLargeFile = 64 << 10
	if len(p.tips) == 0 || !h.rules.noWorkflows && h.rules.secrets == nil && len(p.pack) < roomForLargeFile {
		return "", ""
	}

	// As in git's own quarantine, nothing of a refused push stays in the repository.
	objects := h.tempDir("incoming")
	defer os.RemoveAll(objects)
	env := []string{
		"GIT_OBJECT_DIRECTORY=" + objects,
		"GIT_ALTERNATE_OBJECT_DIRECTORIES=" + filepath.Join(h.Dir, "objects"),
	}
	git := func(stdin []byte, args ...string) string {
		// What git cannot read here it will refuse by itself.
		out, _ := h.run(h.Dir, env, stdin, args...)
		return out
	}
	git(p.pack, "index-pack", "--stdin", "--fix-thin")
	fresh := slices.Concat(p.tips, []string{"--not", "--all"})

	listing := git(nil, append([]string{"rev-list", "--objects"}, fresh...)...)
	for line := range strings.Lines(git([]byte(listing), "cat-file", "--batch-check=%(objectsize) %(rest)")) {
		digits, path, _ := strings.Cut(strings.TrimSpace(line), " ")
		if size, _ := strconv.ParseFloat(digits, 64); size > 100<<20 {
			return "pre-receive hook declined", fmt.Sprintf(
				"error: File %s is %.2f MB; this exceeds GitHub's file size limit of 100.00 MB\n"+
					"error: GH001: Large files detected. You may want to try Git Large File Storage.\n", path, size/(1<<20))
		}
	}
	if h.rules.noWorkflows {
		if path := h.refusedWorkflow(git, p.tips); path != "" && isBot(login) {
			return fmt.Sprintf(workflowRefusal, "GitHub App", path, "`workflows` permission"), ""
		} else if path != "" {
			return fmt.Sprintf(workflowRefusal, "Personal Access Token", path, "`workflow` scope"), ""
		}
	}
	var locations strings.Builder
	for _, secret := range h.rules.secrets {
		for commit := range strings.FieldsSeq(git(nil, append([]string{"rev-list"}, fresh...)...)) {
			for hit := range strings.Lines(git(nil, "grep", "-z", "-n", "-I", "-F", "-e", secret, commit)) {
				place := strings.Split(strings.TrimPrefix(hit, commit+":"), "\x00")
				fmt.Fprintf(&locations, "         - commit: %s\n           path: %s:%s\n", commit, place[0], place[1])
			}
		}
	}
	if locations.Len() > 0 {
		return violations, ruleset + "- GITHUB PUSH PROTECTION\n  —————————————————————————————————————————\n" +
			"    Resolve the following violations before pushing again\n\n    - Push cannot contain secrets\n\n" +
			"      —— Generic API Key ———————————————————————————————————\n       locations:\n" + locations.String() + "\n"
	}
	return "", ""
}

// refusedWorkflow applies GitHub's documented rule: a workflow file may be pushed without the permission only if a
// branch has the same path and content. That goes for each new commit and for where each ref ends up, so a push that
// touches no workflow is refused once the branches have moved on. Nor may one of the default branch's be deleted.
func (h *Hub) refusedWorkflow(git func([]byte, ...string) string, tips []string) string {
	const dir = ".github/workflows"
	files := func(commit string) []string {
		return strings.FieldsFunc(git(nil, "ls-tree", "-r", "-z", commit, dir), func(r rune) bool { return r == 0 })
	}
	var known []string
	for ref, commit := range h.refs {
		if ref == "refs/heads/"+DefaultBranch || strings.HasPrefix(ref, "refs/heads/") && !h.rules.defaultWorkflows {
			known = append(known, files(commit)...)
		}
	}
	fresh := slices.Concat(tips, []string{"--not", "--all"})
	added := strings.Fields(git(nil, append([]string{"rev-list"}, fresh...)...))
	for _, commit := range slices.Concat(tips, added) {
		for _, file := range files(commit) {
			if _, path, _ := strings.Cut(file, "\t"); !slices.Contains(known, file) {
				return path
			}
		}
	}
	log := slices.Concat([]string{"log", "-z", "--format=", "--name-only", "--no-renames", "--diff-filter=D"}, fresh)
	for path := range strings.SplitSeq(git(nil, append(log, "--", dir)...), "\x00") {
		if path != "" && git(nil, "ls-tree", DefaultBranch, path) != "" {
			return path
		}
	}
	return ""
}
