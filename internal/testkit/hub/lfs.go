package hub

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
)

// As on GitHub, objects move through addresses that take a key of their own and expire, and an upload counts once it
// is verified.
const (
	lfsRoot    = "/" + Repo + ".git/info/lfs/"
	lfsObjects = "/lfs-storage/"
	lfsKey     = "RemoteAuth key-of-the-transfer"
	lfsType    = "application/vnd.git-lfs+json"
)

// lfsStore holds objects by their ids.
type lfsStore struct {
	uploaded, verified map[string]string
	// expiries counts the times that all addresses have expired.
	expiries int
}

func (s lfsStore) key() string { return fmt.Sprint(lfsKey, s.expiries) }

// ExpireLFS lets the time pass for which the addresses that it has named so far are good. They then get a 403.
func (h *Hub) ExpireLFS() {
	defer h.lock()()
	h.lfs.expiries++
}

// AddLFS stores an object, and gives the text of its pointer.
func (h *Hub) AddLFS(content string) string {
	defer h.lock()()
	oid := fmt.Sprintf("%x", sha256.Sum256([]byte(content)))
	h.lfs.verified = withKey(h.lfs.verified, oid, content)
	return LFSPointer(content)
}

// LFSPointer spells the pointer to a content.
func LFSPointer(content string) string {
	return fmt.Sprintf("version https://git-lfs.github.com/spec/v1\noid sha256:%x\nsize %d\n",
		sha256.Sum256([]byte(content)), len(content))
}

// HasLFS reports whether the server has an object with the content.
func (h *Hub) HasLFS(content string) bool {
	defer h.lock()()
	_, has := h.lfs.verified[fmt.Sprintf("%x", sha256.Sum256([]byte(content)))]
	return has
}

func withKey(m map[string]string, key, value string) map[string]string {
	if m == nil {
		m = map[string]string{}
	}
	m[key] = value
	return m
}

func writeLFS(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", lfsType)
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func (h *Hub) serveLFSBatch(w http.ResponseWriter, r *http.Request) {
	defer h.lock()()
	var batch struct {
		Operation string
		Objects   []struct {
			OID  string
			Size int64
		}
	}
	login, err := h.loginOf(tokenOf(r)), json.NewDecoder(r.Body).Decode(&batch)
	switch {
	case login == "":
		w.Header().Set("LFS-Authenticate", `Basic realm="GitHub"`)
		writeLFS(w, http.StatusUnauthorized, map[string]string{"message": "Bad credentials"})
		return
	case err != nil || len(batch.Objects) > 100 || r.Header.Get("Accept") != lfsType:
		writeLFS(w, http.StatusUnprocessableEntity, map[string]string{"message": "Validation failed"})
		return
	case batch.Operation == "upload" && !h.may(r, "contents: write"):
		writeLFS(w, http.StatusForbidden, map[string]string{"message": "You need Push access to upload Git LFS objects."})
		return
	}
	answers := []map[string]any{}
	for _, o := range batch.Objects {
		answer := map[string]any{"oid": o.OID, "size": o.Size, "authenticated": true}
		action := map[string]any{
			"href": h.URL + lfsObjects + o.OID, "header": map[string]string{"Authorization": h.lfs.key()}, "expires_in": 900,
		}
		switch _, has := h.lfs.verified[o.OID]; {
		case batch.Operation == "download" && has:
			answer["actions"] = map[string]any{"download": action}
		case batch.Operation == "download":
			answer["error"] = map[string]any{"code": http.StatusNotFound, "message": "Object does not exist on the server"}
		case !has:
			answer["actions"] = map[string]any{"upload": action, "verify": action}
		}
		answers = append(answers, answer)
	}
	writeLFS(w, http.StatusOK, map[string]any{"transfer": "basic", "objects": answers})
}

func (h *Hub) serveLFSObject(w http.ResponseWriter, r *http.Request) {
	defer h.lock()()
	oid := r.PathValue("oid")
	body, _ := io.ReadAll(r.Body) // serve has read it already
	uploaded, isUploaded := h.lfs.uploaded[oid]
	switch content, has := h.lfs.verified[oid]; {
	case r.Header.Get("Authorization") != h.lfs.key():
		w.WriteHeader(http.StatusForbidden)
	case r.Method == http.MethodGet && has:
		_, _ = io.WriteString(w, content)
	case r.Method == http.MethodPut && fmt.Sprintf("%x", sha256.Sum256(body)) == oid:
		h.lfs.uploaded = withKey(h.lfs.uploaded, oid, string(body))
	case r.Method == http.MethodPost && isUploaded:
		h.lfs.verified = withKey(h.lfs.verified, oid, uploaded)
		writeLFS(w, http.StatusOK, map[string]string{})
	default:
		w.WriteHeader(http.StatusNotFound)
	}
}
