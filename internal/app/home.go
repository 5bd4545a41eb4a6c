package app

import (
	"cmp"
	"context"
	"strings"

	"salvage/internal/work"
)

// Home is a branch that drafts target, and the commit of it that work starts from.
type Home struct{ Branch, Commit string }

// Home gives the branch for tasks that are on no pull request, and makes sure that the vault has its commit.
func (s *Session) Home(ctx context.Context) (Home, error) {
	if s.home != nil {
		return *s.home, nil
	}
	home, err := s.chooseHome(ctx)
	if err != nil {
		return home, err
	}
	if home.Commit == "" {
		return home, Refuse("the branch %q does not exist in %s; push it, or name another with %s", home.Branch, s.remote().URL, s.Options.Spell("base"))
	}
	if err := s.Vault.EnsureCommit(ctx, home.Commit, home.Commit, 1); err != nil {
		return home, err
	}
	s.home = &home
	return home, nil
}

func (s *Session) chooseHome(ctx context.Context) (Home, error) {
	tips, head, checkedOut := s.Ledger.Branches, s.Source.Head, s.Source.Branch
	if s.Forge == nil && s.Options.Base == "" {
		return Home{cmp.Or(checkedOut, "HEAD"), head}, nil
	}
	if tips[checkedOut] == "" && s.Runner != nil || strings.HasPrefix(checkedOut, work.BranchPrefix) {
		checkedOut = ""
	}
	event := s.eventHome()
	branch := cmp.Or(s.Options.Base, checkedOut, event.Branch)
	if branch == "" {
		repository, err := s.Forge.Repository(ctx)
		if err != nil {
			return Home{}, err
		}
		branch = repository.DefaultBranch
	}
	// What is checked out may have commits that the remote lacks, and a draft must not bring those along.
	if branch == event.Branch && event.Commit != "" && head != tips[branch] && tips[branch] != "" {
		return event, nil
	}
	return Home{branch, tips[branch]}, nil
}

// eventHome is the event's branch, with its commit if the event is for one.
func (s *Session) eventHome() Home {
	switch r := s.Runner; {
	case r == nil:
		return Home{}
	case r.RefType == "tag" || r.RefName == "" || strings.HasPrefix(r.EventName, "pull_request"):
		return Home{Branch: r.Event.DefaultBranch}
	default:
		return Home{r.RefName, r.SHA}
	}
}
