package work

// Author is who a commit says made it.
type Author struct{ Name, Email string }

func (a Author) String() string { return a.Name + " <" + a.Email + ">" }

// JobBot is the name of the bot whose token a job gets.
const JobBot = "github-actions[bot]"

// Signing says when GitHub is asked to make, and so to sign, the commit that is published.
type Signing string

// The settings.
const (
	SignIfAsked Signing = "auto" // when the rules of the target or of the task's branch want it
	SignAlways  Signing = "true"
	SignNever   Signing = "false"
)
