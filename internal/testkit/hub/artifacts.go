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
	"slices"
	"strconv"
	"strings"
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
	// Files is what the zip holds.
	Files map[string][]byte
}

type upload struct {
	Artifact
	signature string
	blocks    map[string][]byte
	zipped    []byte
}

// RuntimeToken gives the job's ACTIONS_RUNTIME_TOKEN. ACTIONS_RESULTS_URL is the hub's URL.
func RuntimeToken() string {
	encode := base64.RawURLEncoding.EncodeToString
	claims := fmt.Appendf(nil, `{"scp":"Actions.GenericRead:0 Actions.Results:%s:%s"}`, runBackendID, jobBackendID)
	return encode([]byte(`{"alg":"HS256","typ":"JWT"}`)) + "." + encode(claims) + "." + encode([]byte("signed by the hub"))
}

// Artifacts gives the run's artifacts, oldest first.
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
	}
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	switch err := decoder.Decode(&in); {
	case tokenOf(r) != RuntimeToken():
		twirpError(http.StatusUnauthorized, "unauthenticated", "invalid token").write(w)
	case err != nil:
		twirpError(http.StatusBadRequest, "malformed", err.Error()).write(w)
	case in.Run != runBackendID || in.Job != jobBackendID:
		twirpError(http.StatusForbidden, "permission_denied", "the token is not this job's").write(w)
	case r.PathValue("method") == "CreateArtifact" && in.Version >= 4:
		h.createArtifact(in.Name).write(w)
	case r.PathValue("method") == "FinalizeArtifact":
		h.finalizeArtifact(in.Name, in.Size, in.Hash).write(w)
	default:
		twirpError(http.StatusNotFound, "bad_route", "no such method or version").write(w)
	}
}

func (h *Hub) createArtifact(name string) reply {
	if name == "" || strings.ContainsAny(name, "\":<>|*?\\/\r\n") {
		return twirpError(http.StatusBadRequest, "invalid_argument", "the artifact name is not valid")
	}
	h.artifacts = slices.DeleteFunc(h.artifacts, func(u *upload) bool { return u.Name == name && u.Files == nil })
	if slices.ContainsFunc(h.artifacts, func(u *upload) bool { return u.Name == name }) {
		const taken = "an artifact with this name already exists on the workflow run"
		return twirpError(http.StatusConflict, "already_exists", taken)
	}
	u := &upload{Artifact: Artifact{ID: h.nextID(), Name: name}, signature: rand.Text(), blocks: map[string][]byte{}}
	h.artifacts = append(h.artifacts, u)
	return ok(object{"ok": true, "signed_upload_url": fmt.Sprintf("%s%s%d?sig=%s", h.URL, blobRoot, u.ID, u.signature)})
}

func (h *Hub) finalizeArtifact(name, size, hash string) reply {
	i := slices.IndexFunc(h.artifacts, func(u *upload) bool { return u.Name == name })
	if i < 0 {
		return twirpError(http.StatusNotFound, "not_found", "artifact not found")
	}
	u := h.artifacts[i]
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
