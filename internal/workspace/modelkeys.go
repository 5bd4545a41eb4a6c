package workspace

import (
	"slices"
	"strings"

	"salvage/internal/agent"
	"salvage/internal/agent/proxy"
	"salvage/internal/redact"
)

// keyCopies names the variables that hold a model key under another name, if the proxy is to keep it from the agent.
// Setup and the gates could leave it where the agent looks, and the gates run the agent's code.
func (w *Workspace) keyCopies() (names []string) {
	if !agent.WantsProxy(w.Options.ModelProxy) {
		return nil
	}
	keys, usual := redact.New(proxy.Secrets(w.Getenv)...), agent.ModelKeys()
	for _, entry := range w.environ() {
		if name, value, _ := strings.Cut(entry, "="); keys.Contains(value) && !slices.Contains(usual, name) {
			names = append(names, name)
		}
	}
	return names
}

func (w *Workspace) mentionKeyCopies() {
	for _, name := range w.keyCopies() {
		w.Console.Warn("%s holds the model's key, so under %s it is withheld from `setup` and the gates. "+
			"If they need it, give them a key of their own.", name, w.Options.Spell("model_proxy"))
	}
}
