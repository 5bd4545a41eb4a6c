package check

import (
	"os"

	"salvage/internal/machine/home"
	"salvage/internal/machine/sandbox"
)

// checkSandbox tells what is closed to untrusted code and what is not, and reports whether any may run.
func (c Command) checkSandbox(f *Findings) bool {
	space, landlock := c.Workspace, c.Workspace.Confinement()
	switch refusal := space.CheckSandbox(); {
	case refusal != nil:
		f.fail("sandbox", refusal)
		return false
	case landlock == 0 && space.SeparateUser:
		f.note(Advice, "sandbox", "Landlock is not in use, and the separate user stands in for it: the runner's secrets "+
			"are closed, but a fresh checkout can read the workspace and the agent's HOME. The network stays open")
		return true
	case landlock == 0:
		f.note(Advice, "sandbox", "it is off, so the agent, setup and the gates have all your access")
		return true
	}
	f.note(Fine, "sandbox", "Landlock (ABI %d) confines the agent, setup and the gates. The network stays open, and "+
		"they can signal their user's processes and change the modes of its files", landlock)
	for _, gap := range sandbox.Gaps(landlock) {
		if !space.SeparateUser { // file permissions keep that user from these
			f.note(Advice, "sandbox", "this kernel cannot close %s", gap)
		}
	}
	if landlock == 1 {
		f.note(Advice, "sandbox", "before Linux 5.19, confined code can move no file to another folder, as many builds do")
	}
	for _, path := range space.Allowed() {
		if _, err := os.Stat(path); err != nil {
			f.note(Advice, "sandbox", "%s is allowed, but only a path that exists can be opened; create it", path)
		} else if home.Within(space.Source.Root, path) || home.Within(home.Real(space.Folder.Path()), path) {
			f.note(Advice, "sandbox", "%s is allowed, and holds your checkout or Salvage's state; allow less", path)
		}
	}
	return true
}
