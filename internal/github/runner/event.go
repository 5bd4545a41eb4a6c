package runner

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"salvage/internal/work"
)

// Event is the part of the payload that Salvage uses. What an event does not carry is nil or empty.
type Event struct {
	// Action is the event's type of activity: "created", "labeled".
	Action string
	Sender string
	// Issue is the issue or the pull request that the event is about.
	Issue *work.Issue
	// Comment is the comment, or on pull_request_review the review.
	Comment       *work.Comment
	DefaultBranch string
	// Fork is set if the event's code comes from another repository: a pull request's head, or that of the run which
	// a workflow_run follows. It is never set on issue_comment, whose payload does not tell.
	Fork bool
}

type payload struct {
	Action     string
	Sender     account
	Repository repository
	Issue      *issuePayload
	Pull       *pullPayload `json:"pull_request"`
	Comment    *commentPayload
	Review     *commentPayload
	Run        *runPayload `json:"workflow_run"`
}

type account struct{ Login, Type string }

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

type issuePayload struct {
	Number             int
	Page               string `json:"html_url"`
	Title, Body, State string
	User               account
	Pull               *struct{} `json:"pull_request"`
}

type pullPayload struct {
	issuePayload
	Head, Base struct{ Repo repository }
}

type commentPayload struct {
	ID   int64
	Body string
	User account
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
	e := Event{
		Action: p.Action, Sender: p.Sender.Login, DefaultBranch: p.Repository.DefaultBranch, Issue: p.Issue.value(),
		Comment: cmp.Or(p.Comment.value(work.FromComment), p.Review.value(work.FromReview)),
		Fork:    p.Run != nil && p.Run.Head.forkOf(p.Repository),
	}
	if p.Pull != nil {
		e.Issue, e.Fork = p.Pull.value(), p.Pull.Head.Repo.forkOf(p.Pull.Base.Repo)
		e.Issue.IsPull = true
	}
	return e, nil
}

func (p *issuePayload) value() *work.Issue {
	if p == nil {
		return nil
	}
	return &work.Issue{
		Number: p.Number, URL: p.Page, Title: p.Title, Body: p.Body, Author: p.User.Login,
		Open: p.State == "open", IsPull: p.Pull != nil,
	}
}

func (p *commentPayload) value(source work.Source) *work.Comment {
	if p == nil {
		return nil
	}
	return &work.Comment{Source: source, ID: p.ID, Body: p.Body, Author: p.User.Login, Bot: p.User.Type == "Bot"}
}
