package hub

import (
	"archive/zip"
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	twirpRoot = "/twirp/github.actions.results.api.v1.ArtifactService/"
	blobRoot  = "/blobs/"

	runBackendID = "0b9f3c52-run"
	jobBackendID = "7d41aa08-job"
)

// Artifact is an upload that was finalized.
type Artifact struct {
	ID   int64
	Name string
	// Expires is zero if the repository's retention holds.
	Expires time.Time
	// Files is what the zip holds.
	Files map[string][]byte
}

type upload struct {
	Artifact
	signature string
	blocks    map[string][]byte
	zipped    []byte
	// run and job are those of the token that made it.
	run, job string
}

// RuntimeToken gives a job's ACTIONS_RUNTIME_TOKEN. ACTIONS_RESULTS_URL is the hub's URL.
func RuntimeToken() string { return runtimeToken(runBackendID, jobBackendID) }

func runtimeToken(run, job string) string {
	encode := base64.RawURLEncoding.EncodeToString
	claims := fmt.Appendf(nil, `{"scp":"Actions.GenericRead:0 Actions.Results:%s:%s"}`, run, job)
	return encode([]byte(`{"alg":"HS256","typ":"JWT"}`)) + "." + encode(claims) + "." + encode([]byte("signed by the hub"))
}

// Artifacts gives the artifacts of all runs, oldest first.
func (h *Hub) Artifacts() []Artifact {
	defer h.lock()()
	var artifacts []Artifact
	for _, u := range h.artifacts {
		if u.Files != nil {
			artifacts = append(artifacts, u.Artifact)
		}
	}
	return artifacts
}

func twirpError(status int, code, message string) reply {
	return reply{status: status, body: object{"code": code, "msg": message}}
}

// serveResults is as strict as act's server about unknown fields, and as GitHub's about everything else.
func (h *Hub) serveResults(w http.ResponseWriter, r *http.Request) {
	defer h.lock()()
	var in struct {
		Run              string `json:"workflow_run_backend_id"`
		Job              string `json:"workflow_job_run_backend_id"`
		Name, Size, Hash string
		Version          int
		Expires          time.Time `json:"expires_at"`
	}
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	err, method := decoder.Decode(&in), r.PathValue("method")
	run, job := backendIDs(tokenOf(r))
	i := slices.IndexFunc(h.artifacts, func(u *upload) bool {
		return u.run == run && u.job == in.Job && u.Name == in.Name
	})
	switch {
	case tokenOf(r) != runtimeToken(run, job):
		twirpError(http.StatusUnauthorized, "unauthenticated", "invalid token").write(w)
	case err != nil:
		twirpError(http.StatusBadRequest, "malformed", err.Error()).write(w)
	case in.Run != run || in.Job != job && method != "GetSignedArtifactURL" && method != "DeleteArtifact":
		twirpError(http.StatusForbidden, "permission_denied", "the token is not this job's").write(w)
	case method == "CreateArtifact" && in.Version >= 4:
		h.createArtifact(&upload{Artifact: Artifact{Name: in.Name, Expires: in.Expires}, run: run, job: job}).write(w)
	case method == "ListArtifacts":
		h.listArtifacts(run).write(w)
	case !slices.Contains([]string{"FinalizeArtifact", "GetSignedArtifactURL", "DeleteArtifact"}, method):
		twirpError(http.StatusNotFound, "bad_route", "no such method or version").write(w)
	case i < 0:
		twirpError(http.StatusNotFound, "not_found", "artifact not found").write(w)
	case method == "FinalizeArtifact":
		h.artifacts[i].finalize(in.Size, in.Hash).write(w)
	case method == "GetSignedArtifactURL":
		ok(object{"signed_url": h.blobURL(h.artifacts[i])}).write(w)
	default:
		ok(object{"ok": true, "artifact_id": strconv.FormatInt(h.artifacts[i].ID, 10)}).write(w)
		h.artifacts = slices.Delete(h.artifacts, i, i+1)
	}
}

var resultsScope = regexp.MustCompile(`Actions.Results:([^:]+):([^"]+)"`)

func backendIDs(token string) (run, job string) {
	_, rest, _ := strings.Cut(token, ".")
	encoded, _, _ := strings.Cut(rest, ".")
	claims, _ := base64.RawURLEncoding.DecodeString(encoded) // then it has no scope
	if scope := resultsScope.FindStringSubmatch(string(claims)); scope != nil {
		return scope[1], scope[2]
	}
	return "", ""
}

func (h *Hub) blobURL(u *upload) string {
	return fmt.Sprintf("%s%s%d?sig=%s", h.URL, blobRoot, u.ID, u.signature)
}

func (h *Hub) listArtifacts(run string) reply {
	list := []object{}
	for _, u := range h.artifacts {
		if u.run == run && u.Files != nil {
			list = append(list, object{
				"workflow_run_backend_id": u.run, "workflow_job_run_backend_id": u.job, "name": u.Name,
				"database_id": strconv.FormatInt(u.ID, 10), "size": strconv.Itoa(len(u.zipped)),
			})
		}
	}
	return ok(object{"artifacts": list})
}

func (h *Hub) createArtifact(u *upload) reply {
	if u.Name == "" || strings.ContainsAny(u.Name, "\":<>|*?\\/\r\n") {
		return twirpError(http.StatusBadRequest, "invalid_argument", "the artifact name is not valid")
	}
	namesake := func(other *upload) bool { return other.run == u.run && other.Name == u.Name }
	h.artifacts = slices.DeleteFunc(h.artifacts, func(other *upload) bool { return namesake(other) && other.Files == nil })
	if slices.ContainsFunc(h.artifacts, namesake) {
		const taken = "an artifact with this name already exists on the workflow run"
		return twirpError(http.StatusConflict, "already_exists", taken)
	}
	u.ID, u.signature, u.blocks = h.nextID(), rand.Text(), map[string][]byte{}
	h.artifacts = append(h.artifacts, u)
	return ok(object{"ok": true, "signed_upload_url": h.blobURL(u)})
}

func (u *upload) finalize(size, hash string) reply {
	if size != strconv.Itoa(len(u.zipped)) || hash != fmt.Sprintf("sha256:%x", sha256.Sum256(u.zipped)) {
		return twirpError(http.StatusBadRequest, "invalid_argument", "the size or the hash is not that of the upload")
	}
	files, err := unzip(u.zipped)
	if err != nil {
		return twirpError(http.StatusBadRequest, "invalid_argument", err.Error())
	}
	u.Files = files
	return ok(object{"ok": true, "artifact_id": strconv.FormatInt(u.ID, 10)})
}

func unzip(data []byte) (map[string][]byte, error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	for _, file := range archive.File {
		files[file.Name], err = fs.ReadFile(archive, file.Name)
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

// serveBlob is Azure's block blob: blocks count only once a list names them.
func (h *Hub) serveBlob(w http.ResponseWriter, r *http.Request) {
	defer h.lock()()
	query := r.URL.Query()
	i := slices.IndexFunc(h.artifacts, func(u *upload) bool { return u.signature == query.Get("sig") })
	if i < 0 || r.Header.Get("Authorization") != "" {
		http.Error(w, "AuthenticationFailed", http.StatusForbidden)
		return
	}
	u := h.artifacts[i]
	if r.Method == http.MethodGet {
		_, _ = w.Write(u.zipped)
		return
	}
	body, _ := io.ReadAll(r.Body)
	var list struct{ Latest []string }
	switch _, err := base64.StdEncoding.DecodeString(query.Get("blockid")); {
	case query.Get("comp") == "block" && query.Get("blockid") != "" && err == nil:
		u.blocks[query.Get("blockid")] = body
	case query.Get("comp") == "blocklist" && xml.Unmarshal(body, &list) == nil:
		u.zipped = nil
		for _, id := range list.Latest {
			u.zipped = append(u.zipped, u.blocks[id]...)
		}
	default:
		http.Error(w, "InvalidQueryParameterValue", http.StatusBadRequest)
		return
	}
	w.WriteHeader(http.StatusCreated)
}
