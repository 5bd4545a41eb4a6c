package workspace

import (
	"slices"
	"strings"

	"salvage/internal/agent"
	"salvage/internal/agent/proxy"
	"salvage/internal/git/worktree"
	"salvage/internal/text/redact"
)

// proxiedKeys are the model keys that the proxy is to keep from the agent. It is nil if there is to be none.
func (w *Workspace) proxiedKeys() *redact.Secrets {
	if !agent.WantsProxy(w.Options.ProxyFor(w.Options.Agent)) {
		return nil
	}
	return redact.New(proxy.Secrets(w.Getenv)...)
}

// keyCopies names the variables that hold one of those keys under another name. Setup could leave it where the agent
// looks, and the gates run the agent's code.
func (w *Workspace) keyCopies() (names []string) {
	keys, usual := w.proxiedKeys(), agent.ModelKeys()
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
	if w.proxiedKeys().Contains(w.Options.Setup) {
		w.Console.Warn("The text of %s holds the model's key, which the proxy therefore cannot keep from the agent. "+
			"Take it out: the agent finds its key in the environment.", w.Options.Spell("setup"))
	}
}

// learnSecrets makes known what no file of the work may hold, however plain it looks: the model keys, and the logins
// in the user's home, which an agent could copy.
func (w *Workspace) learnSecrets() {
	for _, name := range agent.ModelKeys() {
		w.Secrets.Add(redact.FromEnv([]string{name + "=" + w.Getenv(name)})...)
	}
	w.Secrets.Add(worktree.SecretsIn(w.Getenv("HOME"), ".netrc", ".git-credentials", ".npmrc", ".pypirc")...)
}
