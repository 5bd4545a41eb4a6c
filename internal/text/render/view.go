package render

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"salvage/internal/work"
)

// view is a report, with the questions that templates ask of it.
type view struct {
	work.Report
	Links               work.RunLinks
	InDraft, InTerminal bool
}

func newView(r work.Report, s work.RunLinks) view {
	r.Evidence.Verdict = cmp.Or(r.Verdict, r.Evidence.Verdict)
	warnings := slices.Clone(r.Warnings)
	for _, w := range r.Evidence.Warnings {
		if !slices.Contains(warnings, w) {
			warnings = append(warnings, w)
		}
	}
	r.Warnings = warnings
	return view{Report: r, Links: s}
}

// Local reports whether the work went to the user's own repository.
func (v view) Local() bool { return v.Links.Local() }

// Commit is the commit that was judged or kept, or "" if there is no work.
func (v view) Commit() string {
	if commit := cmp.Or(v.Evidence.Commit, v.Work.Commit); commit != v.Base && v.Verdict != work.NoChanges {
		return commit
	}
	return ""
}

// KnownEmpty tells a tree that equals the base from one that could not be looked at.
func (v view) KnownEmpty() bool {
	return v.Verdict == work.NoChanges || v.Ending != "" && v.Work.Commit != "" && v.Work.Commit == v.Base
}

// CommitURL is empty for a commit that GitHub does not have.
func (v view) CommitURL() string {
	if v.Local() || v.Outcome != "" && !v.InDraft && v.Ref == "" && v.Delivery.Branch == "" {
		return ""
	}
	return v.Links.RepoURL + "/commit/" + v.Commit()
}

var artifactPath = regexp.MustCompile(`^/actions/runs/\d+(/attempts/\d+)?/artifacts/\d+$`)

// TranscriptURL is empty unless it leads to an artifact of this repository, since it may be another job's word.
func (v view) TranscriptURL() string {
	if rest, ours := strings.CutPrefix(v.Transcript, v.Links.RepoURL); ours && artifactPath.MatchString(rest) {
		return v.Transcript
	}
	return ""
}

// RestURL shows what a rewound draft lacks.
func (v view) RestURL() string {
	if v.Local() || v.Rewound.Ref == "" {
		return ""
	}
	return v.Links.RepoURL + "/compare/" + v.Commit() + ".." + v.Rewound.Commit
}

// Fetch is one command that checks the kept work out, or "" if it is kept nowhere.
func (v view) Fetch() string {
	switch d := v.Delivery; {
	case v.Commit() == "":
		return ""
	case v.Ref != "":
		return v.fetchRef(v.Ref, v.Commit())
	case d.Branch != "":
		return v.fetchRef(d.Branch, v.Commit())
	case v.OnlyBundled() != "":
		return v.FetchBundle()
	}
	return ""
}

// OnlyBundled is the work's ref in the bundle, if the work is there and nowhere else.
func (v view) OnlyBundled() string {
	for _, ref := range slices.Sorted(maps.Keys(v.Delivery.Bundled)) {
		if v.Ref == "" && v.Delivery.Branch == "" && v.Delivery.Bundled[ref] == v.Commit() {
			return ref
		}
	}
	return ""
}

// BundledLeftOut reports whether the bundle was last written for files that were left out.
func (v view) BundledLeftOut() bool { return strings.HasSuffix(v.Delivery.BundleRef, "-left-out") }

// FetchBundle is the command that checks the bundle out, or "".
func (v view) FetchBundle() string {
	file := v.Delivery.Bundle
	if file == "" {
		return ""
	}
	// Whoever reads this on GitHub has the downloaded artifact, not the runner's disk.
	if v.Delivery.Artifact != "" {
		file = "./" + path.Base(file)
	}
	ref := cmp.Or(v.OnlyBundled(), v.Delivery.BundleRef)
	fetch := func(ref string) string { return "git fetch " + ShellWord(file) + " " + ShellWord(ref) + " && " }
	objects := ""
	if v.Delivery.Bundled[ref+work.LFSSuffix] != "" || v.Delivery.BundleHasLFS {
		objects = fetch(ref+work.LFSSuffix) + `git archive FETCH_HEAD | tar -x -C "$(git rev-parse --git-common-dir)" && `
	}
	return objects + fetch(ref) + "git switch --detach FETCH_HEAD"
}

// FetchRest is the command that checks out the later work that a rewound draft lacks, or "".
func (v view) FetchRest() string {
	if v.Rewound.Ref == "" {
		return ""
	}
	return v.fetchRef(v.Rewound.Ref, v.Rewound.Commit)
}

func (v view) fetchRef(ref, commit string) string {
	if v.Local() {
		return v.setAside() + "git switch --detach " + ShellWord(commit)
	}
	return v.setAside() + FetchCommand(ref, commit)
}

// ShowRef is the command that fetches a ref of side work, and shows what it changes.
func (v view) ShowRef(ref string) string {
	if v.Local() {
		return "git show " + ShellWord(ref)
	}
	return "git fetch origin " + ShellWord(ref) + " && git show FETCH_HEAD"
}

// Earlier lists the refs of the attempts other than the one that the report describes.
func (v view) Earlier() []string {
	return slices.DeleteFunc(slices.Clone(v.Preserved), func(ref string) bool {
		isSideWork := slices.ContainsFunc(v.SideWork, func(side work.SideWork) bool { return side.Ref == ref })
		return ref == v.Ref || v.Rewound != nil && ref == v.Rewound.Ref || isSideWork
	})
}

// CanContinue reports whether the bot has something to continue from, and the reader a place to ask for it.
func (v view) CanContinue() bool {
	return !v.Local() && !v.InTerminal && v.Commit() != "" && (v.Ref != "" || v.Delivery.Branch != "")
}

// Closes reports whether merging the draft should close the task's issue.
func (v view) Closes() bool { return v.TaskDone() && !v.IssueIsPull }

// LastWords is the agent's closing message, unless that opens the text already.
func (v view) LastWords() string {
	isSummary := v.Verdict.Drafts() && strings.Contains(v.Description.Summary, strings.TrimSpace(v.Agent.FinalMessage))
	if isSummary || v.Agent.FinalMessage == v.Question || v.Question == "" && v.Undeclared() {
		return ""
	}
	return v.Agent.FinalMessage
}

// setAside comes before a command that git would refuse while rescued work lies in the checkout.
func (v view) setAside() string {
	if v.InCheckout == nil || v.InCheckout.Committed {
		return ""
	}
	return "git stash --include-untracked && "
}

// Take is the command that brings green work from the user's own repository into their checkout, or "" if it is there.
func (v view) Take() string {
	switch c := v.InCheckout; {
	case c == nil:
		return CommandLine("merge", v.Task.Name, v.Links.MergeFlags)
	case c.Committed:
		return ""
	case c.Carried:
		return v.setAside() + "git switch " + ShellWord(v.Task.Branch())
	}
	return "git restore --staged --source=" + v.Commit() + " :/"
}
