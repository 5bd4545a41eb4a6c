package render

import "salvage/internal/work"

// Undelivered is the reason of a task whose work the publishing job has kept, and not put on its branch.
func Undelivered(r work.Report) string {
	if r.Verdict == work.Unverified {
		return sentence(ended("the agent", r.Agent) + ", and its work could not be published as it was verified")
	}
	return sentence(ended("the agent", r.Agent) + ", and " + verdicts[r.Verdict] + ", but the work could not be published")
}

// Sentence makes one of an error's text.
func Sentence(clause string) string { return sentence(clause) }

// BranchMoved says why work is not on a branch that has changed under it.
func BranchMoved(branch string) string {
	return "Somebody else moved the branch " + branch + " while the agent worked, and their commits were not overwritten."
}
