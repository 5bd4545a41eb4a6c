package sandbox

import (
	"context"
	"encoding/base64"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"salvage/internal/git/vault"
)

// credentials is what was found in the repositories' settings.
type credentials struct {
	secrets []string
	// files are the included files, outside the workspace, that hold some of them.
	files []string
}

var credentialKey = regexp.MustCompile(`^(http\..*extraheader|credential\..*|core\.(sshcommand|askpass))$`)

// withoutCredentials gives, by path, the new text of each configuration that has a credential or includes other files.
func withoutCredentials(
	ctx context.Context, git vault.Git, workspace string, repos []repo,
) (map[string][]byte, credentials) {
	clean, found := map[string][]byte{}, credentials{}
	for _, r := range repos {
		for _, name := range []string{"config", "config.worktree"} {
			if _, exists := r.Files[name]; !exists {
				continue
			}
			path := filepath.Join(workspace, r.Dir, name)
			settings, err := git.Settings(ctx, path)
			if err != nil {
				continue // git could not use a credential in it either; a rescue must go on whatever state the checkout is in
			}
			if kept, changed := found.take(ctx, git, path, settings); changed {
				clean[path] = vault.ConfigFile(kept)
			}
		}
	}
	// The agent gets to own what is in the workspace, so no file there can be closed to it. One in a git directory
	// is emptied.
	found.files = slices.DeleteFunc(found.files, func(path string) bool {
		for _, r := range repos {
			name, ok := strings.CutPrefix(path, filepath.Join(workspace, r.Dir)+"/")
			if ok && r.keep(workspace, name) == nil && r.Files[name].Mode.IsRegular() {
				clean[path] = nil
			}
		}
		return strings.HasPrefix(path, workspace+"/")
	})
	return clean, found
}

// take removes credentials from settings, and notes them.
func (c *credentials) take(
	ctx context.Context, git vault.Git, path string, settings [][2]string,
) (kept [][2]string, changed bool) {
	for _, setting := range settings {
		key, value := setting[0], setting[1]
		rewrite := strings.TrimSuffix(strings.TrimPrefix(key, "url."), filepath.Ext(key))
		switch {
		case strings.HasPrefix(key, "include") && strings.HasSuffix(key, ".path"):
			if !filepath.IsAbs(value) {
				value = filepath.Join(filepath.Dir(path), value)
			}
			included, _ := git.Settings(ctx, value) // checkout also names the file by its path outside the container
			if c.note(included) {
				c.files = append(c.files, filepath.Clean(value))
			}
		case c.note([][2]string{setting}), credentialKey.MatchString(key), c.noteURL(rewrite):
		case c.noteURL(value):
			kept = append(kept, [2]string{key, vault.WithoutCredential(value)})
		default:
			kept = append(kept, setting)
			continue
		}
		changed = true
	}
	return kept, changed
}

// note reports whether the settings have an authorisation header, and keeps its secret.
func (c *credentials) note(settings [][2]string) (found bool) {
	for _, setting := range settings {
		words := strings.Fields(setting[1])
		if !strings.HasSuffix(setting[0], ".extraheader") || len(words) < 3 {
			continue
		}
		secret := words[len(words)-1]
		if decoded, err := base64.StdEncoding.DecodeString(secret); err == nil && strings.EqualFold(words[1], "basic") {
			_, secret, _ = strings.Cut(string(decoded), ":")
		}
		c.secrets, found = append(c.secrets, secret), true
	}
	return found
}

// noteURL reports whether an address has a credential, and keeps its secret.
func (c *credentials) noteURL(address string) bool {
	if vault.WithoutCredential(address) == address {
		return false
	}
	parsed, _ := url.Parse(address) // WithoutCredential has parsed it
	// A user name alone is a secret only if it is as long as a token.
	if password, set := parsed.User.Password(); set {
		c.secrets = append(c.secrets, password)
	} else if name := parsed.User.Username(); len(name) >= 32 {
		c.secrets = append(c.secrets, name)
	}
	return true
}
