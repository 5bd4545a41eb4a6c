package work

// Author is who a commit says made it.
type Author struct{ Name, Email string }

func (a Author) String() string { return a.Name + " <" + a.Email + ">" }

// Signoff is the trailer with which the author certifies a commit.
func (a Author) Signoff() string { return "Signed-off-by: " + a.String() }

// JobBot is the name of the bot whose token a job gets.
const JobBot = "github-actions[bot]"
