package runner

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"

	"salvage/internal/work"
)

// Event is the part of the payload that Salvage uses. What an event does not carry is nil or empty.
type Event struct {
	// Action is the event's type of activity: "created", "labeled".
	Action string
	Sender string
	// Issue is set on issues and issue_comment. For a pull request it has IsPull, and says nothing of the head.
	Issue   *work.Issue
	Pull    *work.Pull
	Comment *work.Comment
	// Label is the one that was added or removed.
	Label         string
	DefaultBranch string
	// Fork is set if the event's code comes from another repository: a pull request's head, or that of the run which
	// a workflow_run follows. It is never set on issue_comment, whose payload does not tell.
	Fork bool
}

type payload struct {
	Action     string
	Sender     account
	Label      label
	Repository repository
	Issue      *issuePayload
	Pull       *pullPayload `json:"pull_request"`
	Comment    *commentPayload
	Run        *runPayload `json:"workflow_run"`
}

type account struct{ Login, Type string }

type label struct{ Name string }

type repository struct {
	FullName      string `json:"full_name"`
	DefaultBranch string `json:"default_branch"`
}

// forkOf takes a repository that has been deleted, and so has no name, for a fork.
func (r repository) forkOf(base repository) bool {
	return r.FullName == "" || !strings.EqualFold(r.FullName, base.FullName)
}

type runPayload struct {
	Head repository `json:"head_repository"`
}

// topic is what issues and pull requests have in common.
type topic struct {
	Number             int
	Page               string `json:"html_url"`
	Title, Body, State string
	User               account
}

type issuePayload struct {
	topic
	Labels []label
	Pull   *struct{} `json:"pull_request"`
}

type pullPayload struct {
	topic
	NodeID        string `json:"node_id"`
	Draft, Merged bool
	MergedAt      *time.Time `json:"merged_at"`
	CreatedAt     time.Time  `json:"created_at"`
	Head, Base    struct {
		Ref, SHA string
		Repo     repository
	}
}

type commentPayload struct {
	ID         int64
	Page       string `json:"html_url"`
	Body, Path string
	Line       int
	User       account
}

func readEvent(path string) (Event, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return Event{}, err
	}
	var p payload
	if err := json.Unmarshal(data, &p); err != nil {
		return Event{}, fmt.Errorf("%s: %w", path, err)
	}
	return Event{
		Action: p.Action, Sender: p.Sender.Login, Label: p.Label.Name, DefaultBranch: p.Repository.DefaultBranch,
		Issue: p.Issue.value(), Pull: p.Pull.value(), Comment: p.Comment.value(),
		Fork: p.Pull != nil && p.Pull.value().Fork || p.Run != nil && p.Run.Head.forkOf(p.Repository),
	}, nil
}

func (p *issuePayload) value() *work.Issue {
	if p == nil {
		return nil
	}
	issue := &work.Issue{
		Number: p.Number, URL: p.Page, Title: p.Title, Body: p.Body, Author: p.User.Login,
		Open: p.State == "open", IsPull: p.Pull != nil,
	}
	for _, l := range p.Labels {
		issue.Labels = append(issue.Labels, l.Name)
	}
	return issue
}

func (p *pullPayload) value() *work.Pull {
	if p == nil {
		return nil
	}
	return &work.Pull{
		Number: p.Number, NodeID: p.NodeID, URL: p.Page, Title: p.Title, Body: p.Body, Author: p.User.Login,
		Open: p.State == "open", Draft: p.Draft, Merged: p.Merged || p.MergedAt != nil,
		Fork:       p.Head.Repo.forkOf(p.Base.Repo),
		HeadBranch: p.Head.Ref, HeadSHA: p.Head.SHA, BaseBranch: p.Base.Ref, CreatedAt: p.CreatedAt,
	}
}

func (p *commentPayload) value() *work.Comment {
	if p == nil {
		return nil
	}
	return &work.Comment{
		ID: p.ID, URL: p.Page, Body: p.Body, Author: p.User.Login, Bot: p.User.Type == "Bot", Path: p.Path, Line: p.Line,
	}
}
