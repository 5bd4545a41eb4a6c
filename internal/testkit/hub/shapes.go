package hub

import (
	"fmt"
	"hash/crc32"
	"maps"
	"net/url"
	"strings"
	"time"
)

// object is a JSON object. The hub's have every field that GitHub's OpenAPI description requires.
type object map[string]any

func (o object) with(more object) object {
	maps.Copy(o, more)
	return o
}

// links adds a field NAME_url under the address for each of the names.
func (o object) links(address, names string) object {
	for name := range strings.FieldsSeq(names) {
		o[name+"_url"] = address + "/" + name
	}
	return o
}

const founded = "2024-01-01T00:00:00Z"

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// orNull gives null for an empty text, as GitHub does for a body.
func orNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}

func idOf(name string) uint32 { return crc32.ChecksumIEEE([]byte(name)) >> 1 }

func (h *Hub) userJSON(login string) object {
	kind := "User"
	if isBot(login) {
		kind = "Bot"
	} else if login == Owner {
		kind = "Organization"
	}
	address := h.APIURL + "/users/" + url.PathEscape(login)
	return object{
		"login": login, "id": idOf(login), "node_id": fmt.Sprintf("U_%d", idOf(login)), "type": kind, "site_admin": false,
		"gravatar_id": "", "url": address, "html_url": h.URL + "/" + url.PathEscape(login),
	}.links(address, "avatar events followers following gists organizations received_events repos starred subscriptions")
}

func (h *Hub) permissionsJSON(login string) object {
	// An installation token is told that it may do nothing.
	return object{"pull": !isBot(login), "push": h.writes(login), "admin": h.role(login) == "admin"}
}

func (h *Hub) collaboratorJSON(login string) object {
	return h.userJSON(login).with(object{"role_name": h.role(login), "permissions": h.permissionsJSON(login)})
}

// association is no guide to permission: a collaborator who may only read has it too.
func (h *Hub) association(login string) string {
	if h.access.roles[strings.ToLower(login)] != "" {
		return "COLLABORATOR"
	}
	return "NONE"
}

func (h *Hub) repositoryJSON(owner string) object {
	name := owner + "/" + Name
	address, page := h.APIURL+"/repos/"+name, h.URL+"/"+name
	repo := object{
		"id": idOf(name), "node_id": fmt.Sprintf("R_%d", idOf(name)), "name": Name,
		"full_name": name, "owner": h.userJSON(owner),
		"private": true, "fork": owner != Owner, "default_branch": DefaultBranch, "has_issues": true,
		"url": address, "html_url": page, "clone_url": page + ".git",
		"git_url": page + ".git", "ssh_url": page + ".git", "svn_url": page,
		"created_at": founded, "updated_at": founded, "pushed_at": founded,
	}
	for value, names := range map[any]string{
		nil:   "description homepage language license mirror_url",
		false: "archived disabled has_discussions has_downloads has_pages has_projects has_wiki",
		0: "forks forks_count network_count open_issues open_issues_count size " +
			"stargazers_count subscribers_count watchers watchers_count",
	} {
		for name := range strings.FieldsSeq(names) {
			repo[name] = value
		}
	}
	return repo.links(address, `archive assignees blobs branches collaborators
	comments commits compare contents contributors
		deployments downloads events forks git_commits git_refs git_tags hooks issue_comment issue_events issues keys labels
		languages merges milestones notifications pulls releases stargazers statuses
		subscribers subscription tags teams trees`)
}

func (h *Hub) getRepository(r *request) reply {
	return ok(h.repositoryJSON(Owner).with(h.methodsJSON()).with(object{"permissions": h.permissionsJSON(r.login)}))
}

func (h *Hub) labelJSON(name string) object {
	return object{
		"id": idOf(name), "node_id": fmt.Sprintf("LA_%d", idOf(name)), "name": name, "description": "", "color": "ededed",
		"url":     h.APIURL + "/repos/" + Repo + "/labels/" + url.PathEscape(name),
		"default": false, "archived_at": nil, "archived_by": nil,
	}
}

func (h *Hub) labelsJSON(t *topic) []object {
	labels := []object{}
	for _, name := range t.Labels {
		labels = append(labels, h.labelJSON(name))
	}
	return labels
}

func (h *Hub) statusJSON(s Status) object {
	return object{
		"id": idOf(fmt.Sprint(s)), "node_id": "SC_1",
		"url": h.APIURL + "/repos/" + Repo + "/statuses/" + s.SHA, "avatar_url": nil,
		"state": s.State, "description": orNull(s.Description), "target_url": orNull(s.TargetURL), "context": s.Context,
		"creator": h.userJSON(s.Creator), "created_at": founded, "updated_at": founded,
	}
}
