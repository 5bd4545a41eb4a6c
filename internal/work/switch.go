package work

// Switch is an option that is on, off, or left to Salvage.
type Switch string

// The settings.
const (
	Auto Switch = "auto"
	On   Switch = "true"
	Off  Switch = "false"
)
