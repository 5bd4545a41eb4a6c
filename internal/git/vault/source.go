package vault

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// ErrNoRepository means that a directory is not inside a git worktree.
var ErrNoRepository = errors.New("not a git repository")

// Source is the user's repository as Salvage found it.
type Source struct {
	Root string `json:"root"`
	// GitDir holds HEAD and the index. CommonDir holds objects and refs, and differs only in a linked worktree.
	// Both are empty if the repository is gone and only its files are left.
	GitDir    string `json:"git_dir"`
	CommonDir string `json:"common_dir"`
	// Head is empty before the first commit, and Branch when HEAD is detached.
	Head   string `json:"head"`
	Branch string `json:"branch"`
	SHA256 bool   `json:"sha256"`
	// Origin is the address of the remote `origin`, less any credential.
	Origin   string `json:"origin"`
	Partial  bool   `json:"partial"`
	Sparse   bool   `json:"sparse"`
	Reftable bool   `json:"reftable"`
	// Filters names the clean filters that are configured. Salvage runs none of them.
	Filters []string `json:"filters"`
	// Conversion holds the settings that decide how a file on disk becomes a blob.
	Conversion [][2]string `json:"conversion"`
	// LFSFilters holds lfs.fetchinclude and lfs.fetchexclude, if they are set.
	LFSFilters map[string]string `json:"lfs_filters,omitempty"`
	// Excludes is the user's global ignore file.
	Excludes string `json:"excludes"`
}

// Plain reports whether the repository is a `.git` directory in the worktree, with its refs in files.
// Salvage can only work in place in such a repository, because it moves HEAD by writing those files.
func (s Source) Plain() bool {
	return !s.Reftable && (s.GitDir == "" || s.GitDir == s.CommonDir && s.GitDir == filepath.Join(s.Root, ".git"))
}

// ask runs a command in the user's repository. Only commands that read refs, the index and configuration belong here.
func (g Git) ask(ctx context.Context, dir string, args ...string) (string, error) {
	config := [][2]string{{"safe.directory", "*"}, {"core.fsmonitor", "false"}, {"protocol.allow", "never"}}
	// An empty GIT_ALLOW_PROTOCOL overrides the repository's settings, so a missing object starts no fetch.
	env := append(slices.Clone(g.own), "GIT_ALLOW_PROTOCOL=")
	out, err := g.run(ctx, call{args: args, dir: dir, env: env, config: config})
	return strings.TrimSuffix(out, "\n"), err
}

// Inspect describes the repository that dir lies in.
func (g Git) Inspect(ctx context.Context, dir string) (Source, error) {
	out, err := g.ask(ctx, dir, "rev-parse", "--path-format=absolute",
		"--show-toplevel", "--git-dir", "--git-common-dir", "--show-object-format")
	lines := strings.Split(out, "\n")
	if err != nil || len(lines) != 4 {
		return Source{}, errors.Join(ErrNoRepository, err)
	}
	s := Source{Root: lines[0], GitDir: lines[1], CommonDir: lines[2], SHA256: lines[3] == "sha256"}
	s.Head, _ = g.Resolve(ctx, s, "HEAD")
	if ref, err := g.ask(ctx, dir, "symbolic-ref", "-q", "HEAD"); err == nil {
		s.Branch = strings.TrimPrefix(ref, "refs/heads/")
	}
	settings, err := g.ask(ctx, dir, "config", "--list", "-z")
	if err != nil {
		return Source{}, err
	}
	for _, setting := range parseSettings(settings) {
		s.note(setting[0], setting[1])
		if setting[0] == "core.excludesfile" {
			s.Excludes, _ = g.ask(ctx, dir, "config", "--path", setting[0]) // git expands a tilde
		}
	}
	if s.Excludes == "" {
		s.Excludes = g.defaultExcludes()
	} else if !filepath.IsAbs(s.Excludes) {
		s.Excludes = filepath.Join(s.Root, s.Excludes)
	}
	return s, nil
}

func (g Git) defaultExcludes() (file string) {
	for _, pair := range g.own {
		switch name, dir, _ := strings.Cut(pair, "="); {
		case name == "XDG_CONFIG_HOME" && dir != "":
			return filepath.Join(dir, "git", "ignore")
		case name == "HOME":
			file = filepath.Join(dir, ".config", "git", "ignore")
		}
	}
	return file
}

func (s *Source) note(key, value string) {
	switch key {
	case "core.autocrlf", "core.eol", "core.filemode", "core.symlinks":
		s.Conversion = append(s.Conversion, [2]string{key, value})
	case "lfs.fetchinclude", "lfs.fetchexclude":
		if s.LFSFilters == nil {
			s.LFSFilters = map[string]string{}
		}
		s.LFSFilters[key] = value
	case "core.sparsecheckout":
		s.Sparse = slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(value))
	case "extensions.refstorage":
		s.Reftable = value != "files"
	case "extensions.partialclone", "remote.origin.promisor":
		s.Partial = true
	case "remote.origin.url":
		s.Origin = WithoutCredential(value)
	}
	if name, ok := strings.CutPrefix(key, "filter."); ok {
		s.Filters = append(s.Filters, strings.TrimSuffix(name, filepath.Ext(name)))
	}
}

// WithoutCredential drops the user and password from a web address. Anything else is returned as it is.
func WithoutCredential(address string) string {
	parsed, err := url.Parse(address)
	if err != nil || parsed.User == nil || !strings.HasPrefix(parsed.Scheme, "http") {
		return address
	}
	parsed.User = nil
	return parsed.String()
}

// Resolve names the commit that a revision means in the user's repository.
func (g Git) Resolve(ctx context.Context, s Source, revision string) (string, error) {
	sha, err := g.ask(ctx, s.Root, "rev-parse", "-q", "--verify", "--end-of-options", revision+"^{commit}")
	if err != nil {
		return "", fmt.Errorf("%q is not a commit in %s", revision, s.Root)
	}
	return sha, nil
}

// Tags returns those of the user's repository, as the text of a `packed-refs` file.
func (g Git) Tags(ctx context.Context, s Source) ([]byte, error) {
	out, err := g.ask(ctx, s.Root, "for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
	if out == "" {
		return nil, err
	}
	return []byte(out + "\n"), err
}

// The selections of List.
const (
	TrackedFiles = "--cached"
	// ProjectFiles are those that are tracked, or that `git add -A` would add.
	ProjectFiles = "--cached --others --exclude-standard --deduplicate"
	// IgnoredFiles has a directory that holds nothing else as one path, which ends in a slash.
	IgnoredFiles = "--others --ignored --exclude-standard --directory"
)

// List returns a selection of the paths in the user's checkout.
func (g Git) List(ctx context.Context, s Source, selection string) ([]string, error) {
	out, err := g.ask(ctx, s.Root, append([]string{"ls-files", "-z"}, strings.Fields(selection)...)...)
	return nulFields(out), err
}

// Ignored returns those of some paths in the user's checkout that git ignores, and so would not commit.
func (g Git) Ignored(ctx context.Context, s Source, paths ...string) []string {
	names, _ := g.List(ctx, s, IgnoredFiles) // where git cannot tell, there is nothing to warn of
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		return !slices.ContainsFunc(names, func(name string) bool {
			return path == name || strings.HasSuffix(name, "/") && strings.HasPrefix(path, name)
		})
	})
}

// Settings lists a configuration file as keys and values, without following its includes.
func (g Git) Settings(ctx context.Context, file string) ([][2]string, error) {
	if _, err := os.Stat(file); err != nil {
		return nil, err
	}
	out, err := g.run(ctx, call{args: []string{"config", "--file", file, "--list", "-z"}, dir: "/", env: isolated})
	return parseSettings(out), err
}

// FiltersIn names the filters that the text of a configuration file sets up.
func (v *Vault) FiltersIn(ctx context.Context, config []byte) []string {
	var s Source
	for key, value := range v.settingsIn(ctx, config) {
		s.note(key, value)
	}
	return s.Filters
}

// settingsIn reads the text of a configuration file. Git could use none of a broken one.
func (v *Vault) settingsIn(ctx context.Context, config []byte) map[string]string {
	settings := map[string]string{}
	if len(config) > 0 {
		args := []string{"config", "--file", "-", "--no-includes", "--list", "-z"}
		out, _ := v.run(ctx, call{args: args, stdin: bytes.NewReader(config)})
		for _, setting := range parseSettings(out) {
			settings[setting[0]] = setting[1]
		}
	}
	return settings
}

// Skipped lists the files that the user's sparse checkout leaves out.
func (v *Vault) Skipped(ctx context.Context) (map[string]Entry, error) {
	if !v.source.Sparse {
		return nil, nil
	}
	out, err := v.git.ask(ctx, v.source.Root, "ls-files", "-z", "-t", "--stage")
	if err != nil {
		return nil, fmt.Errorf("read which files the sparse checkout leaves out: %w", err)
	}
	skipped := map[string]Entry{}
	for _, row := range nulFields(out) {
		if meta, path, _ := strings.Cut(row, "\t"); meta[0] == 'S' {
			fields := strings.Fields(meta)
			skipped[path] = parseEntry(fields[1], fields[2])
		}
	}
	return skipped, nil
}

func parseSettings(out string) (settings [][2]string) {
	for _, setting := range nulFields(out) {
		key, value, set := strings.Cut(setting, "\n")
		if !set {
			value = "true"
		}
		settings = append(settings, [2]string{key, value})
	}
	return settings
}

var configEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// ConfigFile spells settings as the text of a configuration file.
func ConfigFile(settings [][2]string) []byte {
	var text strings.Builder
	previous := ""
	for _, setting := range settings {
		cut := strings.LastIndexByte(setting[0], '.')
		if group := setting[0][:cut]; group != previous {
			previous = group
			if section, subsection, ok := strings.Cut(group, "."); ok {
				fmt.Fprintf(&text, "[%s \"%s\"]\n", section, configEscaper.Replace(subsection))
			} else {
				fmt.Fprintf(&text, "[%s]\n", section)
			}
		}
		fmt.Fprintf(&text, "\t%s = \"%s\"\n", setting[0][cut+1:], configEscaper.Replace(setting[1]))
	}
	return []byte(text.String())
}
