package verify

import "context"

// Throwaway makes a checkout of a commit for an agent that is only to read it. The caller removes it. Ready gives it
// what the gates would find there, for an agent that setup or an earlier step has installed.
func (v *Verifier) Throwaway(ctx context.Context, r Request, ready bool) (dir string, _ func(), _ error) {
	var links []string
	if ready {
		links = v.Workspace.EarlierFiles()
	}
	checkout, remove, err := v.Workspace.Fresh(ctx, r.Commit, r.Task.Branch(), links...)
	if err != nil {
		return "", func() {}, err
	}
	if !ready || v.Setup == "" {
		return checkout.Dir(), remove, nil
	}
	release, err := v.takeGates(ctx)
	defer release()
	if err != nil {
		return "", remove, err
	}
	v.servers.pause()
	setup, err := v.runSetup(ctx, r, checkout.Dir())
	if v.serversMayClash() {
		setup.Stop()
	}
	return checkout.Dir(), func() { setup.Stop(); remove() }, err
}
