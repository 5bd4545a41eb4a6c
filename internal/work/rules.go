package work

// Rule is an active rule of a ruleset, on one branch.
type Rule struct {
	// Type is GitHub's name for it, such as "creation".
	Type    string
	Ruleset int64
	// Source is the repository or the organization that has the ruleset.
	Source string
	// NotOnCreate says that a branch may be made without meeting the rule.
	NotOnCreate bool
	// A rule about names wants Pattern to match by Operator or, with Negate, not to.
	Operator, Pattern string
	Negate            bool
	// Checks are those that the rule requires, and Methods the only ones that it allows, if it names any.
	Checks  []string
	Methods []MergeMethod
}

// Bypass is whether a token's pushes are exempt from a ruleset.
type Bypass int

// The answers.
const (
	BypassUnknown Bypass = iota
	BypassRefused
	// BypassForPulls binds pushes, and not merges.
	BypassForPulls
	BypassAllowed
)

// MergeMethod is a way for GitHub to merge a pull request.
type MergeMethod string

// The methods.
const (
	Squash      MergeMethod = "squash"
	MergeCommit MergeMethod = "merge"
	Rebase      MergeMethod = "rebase"
)
