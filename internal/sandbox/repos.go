package sandbox

import (
	"context"
	"encoding/base64"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"salvage/internal/vault"
)

// repo holds the files of a git directory that carry credentials or make git run programs. Later steps get them back
// as they were, so their token works and nothing that the agent planted runs with it.
type repo struct {
	Dir   string            `json:"dir"`
	Files map[string]stored `json:"files"`
}

type stored struct {
	Mode    fs.FileMode `json:"mode"`
	Content []byte      `json:"content"`
}

var sensitive = []string{"config", "config.worktree", "commondir", "hooks"}

func readRepos(workspace string, gitDirs []string) ([]repo, error) {
	var repos []repo
	for _, dir := range gitDirs {
		r := repo{Dir: dir, Files: map[string]stored{}}
		for _, top := range sensitive {
			err := walk(filepath.Join(workspace, dir, top), func(name string, info fs.FileInfo) (err error) {
				file, path := stored{Mode: info.Mode()}, filepath.Join(workspace, dir, top, name)
				if info.Mode()&fs.ModeSymlink != 0 {
					var target string
					target, err = os.Readlink(path)
					file.Content = []byte(target)
				} else if info.Mode().IsRegular() {
					file.Content, err = os.ReadFile(path)
				}
				r.Files[filepath.Join(top, name)] = file
				return err
			})
			if err != nil {
				return nil, err
			}
		}
		repos = append(repos, r)
	}
	return repos, nil
}

func (r repo) restore(workspace string) error {
	root, err := os.OpenRoot(workspace)
	if err != nil {
		return err
	}
	defer root.Close()
	if info, err := root.Lstat(r.Dir); err != nil || !info.IsDir() {
		return nil // the agent removed the repository
	}
	for _, top := range sensitive {
		err = errors.Join(err, root.RemoveAll(filepath.Join(r.Dir, top)))
	}
	for name, file := range r.Files {
		name = filepath.Join(r.Dir, name)
		switch err = errors.Join(err, root.MkdirAll(filepath.Dir(name), 0o755)); {
		case file.Mode.IsDir():
			err = errors.Join(err, root.MkdirAll(name, file.Mode.Perm()))
		case file.Mode&fs.ModeSymlink != 0:
			err = errors.Join(err, root.Symlink(string(file.Content), name))
		default:
			err = errors.Join(err, root.WriteFile(name, file.Content, file.Mode.Perm()))
		}
	}
	return err
}

// credentials is what was found in the repositories' settings.
type credentials struct {
	secrets []string
	// files are the included files that hold some of them.
	files []string
}

var credentialKey = regexp.MustCompile(`^(http\..*extraheader|credential\..*|core\.(sshcommand|askpass))$`)

// withoutCredentials gives, by path, the new text of each configuration that has a credential or includes other files.
func withoutCredentials(ctx context.Context, git vault.Git, workspace string, repos []repo) (map[string][]byte, credentials) {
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
	return clean, found
}

// take removes credentials from settings, and notes them.
func (c *credentials) take(ctx context.Context, git vault.Git, path string, settings [][2]string) (kept [][2]string, changed bool) {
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
				c.files = append(c.files, value)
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
