package vault

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"path"
	"strings"
	"time"
)

// SubmodulesIn reads the text of a `.gitmodules`, and gives the address of each submodule by its path.
func (v *Vault) SubmodulesIn(ctx context.Context, text []byte) map[string]string {
	values, addresses := v.settingsIn(ctx, text), map[string]string{}
	for key, dir := range values {
		if name, isPath := strings.CutSuffix(key, ".path"); isPath && values[name+".url"] != "" {
			addresses[path.Clean(dir)] = values[name+".url"]
		}
	}
	return addresses
}

// ErrNoSuchCommit is a repository's own word that it lacks a commit.
var ErrNoSuchCommit = errors.New("the repository has no such commit")

// FindInSubmodule asks a submodule's remote for a commit. The address must not be the agent's word. Only the
// repository's own host gets the token.
func (v *Vault) FindInSubmodule(ctx context.Context, address, commit string) error {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	if strings.HasPrefix(address, "./") || strings.HasPrefix(address, "../") {
		parent := v.remote.URL
		if v.Local() {
			parent = cmp.Or(v.source.Origin, v.source.Root)
		}
		joined, err := url.JoinPath(parent, address)
		if err != nil {
			return err
		}
		address = joined
	}
	dir, err := v.Scratch()
	if err != nil {
		return err
	}
	defer dir.Remove()
	c := call{args: []string{"init", "-q", "--bare", "--template=", "."}, dir: dir.Name(), env: isolated}
	if len(commit) > 40 {
		c.args = append(c.args, "--object-format=sha256")
	}
	if _, err := v.git.run(ctx, c); err != nil {
		return err
	}
	c.args = []string{"fetch", "-q", "--depth=1", "--no-tags", "--no-auto-gc", "--end-of-options", address, commit}
	c.env = append([]string{"GIT_DIR=" + dir.Name(), "GIT_ALLOW_PROTOCOL=https:http:file"}, isolated...)
	if own, err := url.Parse(v.remote.URL); err == nil && !v.Local() {
		header, err := v.remote.header(ctx)
		if err != nil {
			return err
		}
		host := "http." + own.Scheme + "://" + own.Host + "/"
		c.config = [][2]string{{host + ".extraHeader", header}, {host + ".followRedirects", "false"}}
	}
	if _, err = v.git.run(ctx, c); isNotOurRef(err) {
		return ErrNoSuchCommit
	}
	return err
}
