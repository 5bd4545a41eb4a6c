package workspace

import (
	"fmt"

	"salvage/internal/machine/sandbox"
)

const registryRemedy = "If `setup` needs it for a private registry, use a token of its own that can only read " +
	"packages, or install in an earlier step and give the token to that step alone."

// openRegistries lets setup use private registries, and says what it will lack for that. It gives their secrets.
func (w *Workspace) openRegistries(box *sandbox.Sandbox) ([]string, error) {
	credentials := w.credentials(box.Credentials...)
	for _, name := range sandbox.Missed(w.Environ, credentials, w.Options.Setup, w.Source.Root) {
		w.Console.Warn("%s holds a GitHub credential of this job, so it is withheld from `setup`, the gates and the "+
			"agent. %s", name, registryRemedy)
	}
	shared, err := box.ShareRegistries(w.Environ, w.Closed, credentials)
	if err != nil {
		return nil, fmt.Errorf("copy the registries' settings for the agent: %w", err)
	}
	for _, name := range shared.Censored {
		w.Console.Warn("The file that %s names holds a GitHub credential of this job, so that line is withheld from "+
			"`setup`, the gates and the agent. %s", name, registryRemedy)
	}
	w.Secrets.Add(shared.Secrets...)
	return shared.Secrets, nil
}
