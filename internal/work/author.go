package work

// Author is who a commit says made it.
type Author struct{ Name, Email string }

func (a Author) String() string { return a.Name + " <" + a.Email + ">" }

// JobBot is the name of the bot whose token a job gets.
const JobBot = "github-actions[bot]"
