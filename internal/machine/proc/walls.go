package proc

// Access is a set of things that a confined command may do with a path, and with all below it.
type Access uint8

// Read includes listing and running. Connect is for Unix sockets.
const (
	Read Access = 1 << iota
	Write
	Connect
	Full = Read | Write | Connect
)

// Rule opens one path. It opens nothing if the path is missing or has a link in it, since confined code may have put
// that link there.
type Rule struct {
	Path   string
	Access Access
}

// Walls confine a command, and all that it starts, to what their rules open.
type Walls struct {
	// Landlock is the ABI version to ask the kernel for. With zero, nothing is confined.
	Landlock int
	Rules    []Rule
}

// Sandbox is what the maker of a shell with a HOME of its own does for those who use that shell.
type Sandbox interface {
	// Lend returns the shell with some of the user's own files and folders, named from their home or from the root.
	Lend(s Shell, paths ...string) (Shell, error)
	// Explain returns a clause on the closed path that a failure's text points to, with the remedy, or "".
	Explain(s Shell, text string) string
}

// Explain is that of the shell's sandbox, if it has one.
func (s Shell) Explain(text string) string {
	if s.Sandbox == nil {
		return ""
	}
	return s.Sandbox.Explain(s, text)
}
