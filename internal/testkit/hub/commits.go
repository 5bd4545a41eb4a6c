package hub

import (
	"fmt"
	"net/http"
	"strings"
	"time"
)

// Email is the address that GitHub gives an account's commits.
func (h *Hub) Email(login string) string {
	if login == Bot {
		return "41898282+" + Bot + "@users.noreply.127.0.0.1"
	}
	return fmt.Sprintf("%d+%s@users.noreply.127.0.0.1", idOf(login), login)
}

const signature = "-----BEGIN PGP SIGNATURE-----\n\nof the hub\n-----END PGP SIGNATURE-----"

// createCommit signs for a bot that names no author, as GitHub does. The signature only has the form of one.
func (h *Hub) createCommit(r *request) reply {
	text, parents := "tree "+r.in.Tree+"\n", []object{}
	needed := []string{r.in.Tree + "^{tree}"}
	for _, parent := range r.in.Parents {
		text, needed = text+"parent "+parent+"\n", append(needed, parent+"^{commit}")
		parents = append(parents, object{"sha": parent, "url": h.APIURL, "html_url": h.RepoURL + "/commit/" + parent})
	}
	for _, name := range needed {
		if _, err := h.git("cat-file", "-e", name); err != nil {
			return refuse(http.StatusUnprocessableEntity, "Tree SHA or parent SHA does not exist")
		}
	}
	now, signed := h.now(), isBot(r.login) && r.in.Author == nil
	text += fmt.Sprintf("author %s <%s> %d +0000\ncommitter GitHub <noreply@github.com> %[3]d +0000\n",
		r.login, h.Email(r.login), now.Unix())
	verification := object{"verified": false, "reason": "unsigned", "signature": nil, "payload": nil, "verified_at": nil}
	if signed {
		verification = verification.with(object{"verified": true, "reason": "valid", "signature": signature})
		text += "gpgsig " + strings.ReplaceAll(signature, "\n", "\n ") + "\n"
	}
	sha, err := h.run(h.Dir, nil, []byte(text+"\n"+r.in.Message), "hash-object", "-w", "-t", "commit", "--stdin")
	h.must(err)
	sha = strings.TrimSpace(sha)
	person := func(name, email string) object {
		return object{"name": name, "email": email, "date": now.Format(time.RFC3339)}
	}
	return created(object{
		"sha": sha, "node_id": "C_" + sha, "url": h.APIURL, "html_url": h.RepoURL + "/commit/" + sha,
		"author": person(r.login, h.Email(r.login)), "committer": person("GitHub", "noreply@github.com"),
		"message": r.in.Message, "tree": object{"sha": r.in.Tree, "url": h.APIURL}, "parents": parents,
		"verification": verification,
	})
}

// Signed reports whether the hub has a tip, and each commit of it beyond the default branch is signed.
func (h *Hub) Signed(tip string) bool {
	commits, err := h.git("rev-list", "--pretty=raw", tip, "--not", DefaultBranch)
	return err == nil && strings.Count("\n"+commits, "\ncommit ") == strings.Count(commits, "\ngpgsig ")
}
