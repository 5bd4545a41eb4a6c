package home

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"salvage/internal/machine/proc"
)

// inCache reports whether a name lies in a cache, which many a HOME shares.
func (p *Plan) inCache(name string) bool {
	return slices.ContainsFunc(p.places, func(c place) bool { return c.kind == "cache" && Within(name, c.name) })
}

// Furnish fills a new HOME. Its caches are links into a folder that FurnishCache has filled.
func (p *Plan) Furnish(dir, cache string) error {
	var own []item
	for _, i := range p.items {
		switch {
		case !p.inCache(i.name):
			own = append(own, i)
		case i.isFolder() && !p.inCache(filepath.Dir(i.name)):
			own = append(own, item{name: i.name, link: filepath.Join(cache, i.name)})
		}
	}
	return put(dir, own, nil)
}

// FurnishCache puts the links and settings into a cache, and takes out those of earlier runs that the user no longer
// has. The list of them lies beside the cache, out of untrusted code's reach.
func (p *Plan) FurnishCache(cache string) error {
	items := slices.DeleteFunc(slices.Clone(p.items), func(i item) bool { return !p.inCache(i.name) })
	var lent []string
	for _, i := range items {
		if !i.isFolder() {
			lent = append(lent, i.name)
		}
	}
	gone := slices.DeleteFunc(strings.Split(smallFile(cache+".lent"), "\n"), func(name string) bool {
		return name == "" || slices.Contains(lent, name)
	})
	err := errors.Join(put(cache, items, gone), os.WriteFile(cache+".lent", []byte(strings.Join(lent, "\n")), 0o600))
	p.seedGoModules(cache)
	return err
}

// put writes items into a directory that untrusted code may have changed. Those that are there already are left
// alone, since another run may be using them.
func put(dir string, items []item, gone []string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, name := range gone {
		err = errors.Join(err, root.RemoveAll(name))
	}
	for _, i := range items {
		if failure := i.put(root); !errors.Is(failure, fs.ErrExist) {
			err = errors.Join(err, failure)
		}
	}
	return err
}

func (i item) put(root *os.Root) error {
	info, err := root.Lstat(i.name)
	if err == nil && i.isFolder() && info.IsDir() {
		return nil
	}
	if target, _ := root.Readlink(i.name); i.link != "" && target == i.link {
		return nil
	}
	if err := errors.Join(root.MkdirAll(filepath.Dir(i.name), 0o700), root.RemoveAll(i.name)); err != nil {
		return err
	}
	switch {
	case i.isFolder():
		return root.Mkdir(i.name, 0o700)
	case i.link != "":
		return root.Symlink(i.link, i.name)
	}
	return root.WriteFile(i.name, i.text, 0o700)
}

// seedGoModules copies the modules that the checkout names from the user's cache. Go fetches private ones with git
// credentials, which confined code lacks. Whatever fails here, Go downloads.
func (p *Plan) seedGoModules(cache string) {
	const downloads = "go/pkg/mod/cache/download"
	root, err := os.OpenRoot(cache)
	if err != nil || p.Users(downloads) == "" {
		return
	}
	defer root.Close()
	project, users, capital := os.DirFS(p.User.Dir), os.DirFS(p.Users(downloads)), regexp.MustCompile(`[A-Z]`)
	nested, _ := fs.Glob(project, "*/go.sum") // the pattern is valid
	for _, sums := range append(nested, "go.sum") {
		for line := range strings.Lines(smallFile(filepath.Join(p.User.Dir, sums))) {
			module, rest, _ := strings.Cut(strings.ToLower(capital.ReplaceAllString(line, "!$0")), " ")
			version, _, _ := strings.Cut(strings.Replace(rest, "/go.mod", "", 1), " ")
			for _, kind := range []string{".info", ".mod", ".zip"} {
				name := module + "/@v/" + version + kind
				if own := filepath.Join(downloads, name); !exists(cache, own) {
					// Another run must never see half of the file.
					part := fmt.Sprint(own, ".", os.Getpid())
					if text, err := fs.ReadFile(users, name); err == nil && (item{name: part, text: text}).put(root) == nil {
						_ = root.Rename(part, own)
					}
				}
			}
		}
	}
}

// Lend puts one of the user's folders into a HOME as a link, or a file as a copy.
func Lend(dir, name, users string) error {
	switch text := smallFile(users); {
	case exists(users + "/."):
		return put(dir, []item{{name: name, link: users}}, nil)
	case text != "" && !exists(dir, name):
		return put(dir, []item{{name: name, text: []byte(text)}}, nil)
	}
	return nil
}

// Mirror links into an agent's HOME whatever only that of its gates has, at any depth, so that it finds what setup
// installed. The two share the folders that packages go into, so that a gate fails for one that is declared nowhere
// only in a fresh checkout, which tells the repair why.
func Mirror(from, to string) {
	root, err := os.OpenRoot(to)
	if err != nil {
		return
	}
	defer root.Close()
	for _, packages := range []string{".local/bin", ".local/lib", "go/bin"} {
		_ = root.RemoveAll(packages)
	}
	// What cannot be linked is only missed.
	_ = fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		if info, _ := root.Lstat(name); err != nil || info != nil && info.IsDir() {
			return nil
		}
		if _ = root.Symlink(filepath.Join(from, name), name); entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
}

// sessionVariables lead to the keys or the session of Salvage's user, or have tools write where they cannot.
var sessionVariables = strings.Fields(`MAIL SSH_AUTH_SOCK SSH_ASKPASS GIT_ASKPASS GIT_CONFIG_GLOBAL GNUPGHOME
	GH_CONFIG_DIR DBUS_SESSION_BUS_ADDRESS XDG_RUNTIME_DIR GOBIN GOTMPDIR CARGO_TARGET_DIR YARN_CACHE_FOLDER
	NPM_CONFIG_CACHE PYTHONUSERBASE TMP TEMP`)

// Enter returns a shell whose variables lead to a HOME, a temporary folder and a cache in place of the user's. One that
// names an allowed path, or one in the checkout at hand, stays as it is.
func (p *Plan) Enter(sh proc.Shell, dir, temp, cache string) proc.Shell {
	isOpen := func(path string) bool { return Within(Real(path), sh.Dir) || Within(Real(path), p.Allowed...) }
	for _, name := range sessionVariables {
		if !isOpen(sh.Getenv(name)) {
			sh = sh.Without(name)
		}
	}
	// Gems are installed into a cache, and the user's are still found. A colon at the end stands for Ruby's own.
	if gems := sh.Getenv("GEM_HOME"); gems != "" {
		sh = sh.With("GEM_PATH", gems+":"+sh.Getenv("GEM_PATH"))
	}
	for _, own := range p.places {
		// Tools record the paths of caches in what they build, so each is named alike from every HOME.
		path, value := filepath.Join(dir, own.name), sh.Getenv(own.variable)
		if p.inCache(own.name) && !isOpen(p.Users(own.name)) {
			path = filepath.Join(cache, own.name)
		}
		isSettings := own.kind == "settings" && value != ""
		switch {
		case own.variable == "" || isOpen(value) || value != "" && !filepath.IsAbs(value):
		case strings.HasPrefix(own.variable, "XDG_"): // tests that set their own HOME expect these to follow
			sh = sh.Without(own.variable)
		case own.kind == "cache" || own.kind == "folder" || isSettings:
			sh = sh.With(own.variable, path)
		}
	}
	// What setup installs comes last, so that none of it can stand in for a program that a gate names.
	if path := sh.Getenv("PATH"); path != "" {
		sh = sh.With("PATH", fmt.Sprintf("%[1]s/%s:%s:%[1]s/.local/bin:%[1]s/go/bin:%[1]s/.cargo/bin", dir, wrappers, path))
	}
	if sh.Getenv("RUNNER_TEMP") != "" {
		sh = sh.With("RUNNER_TEMP", temp)
	}
	// Java reads neither HOME nor TMPDIR.
	java := fmt.Sprintf("-Duser.home=%q -Djava.io.tmpdir=%q %s", dir, temp, sh.Getenv("JAVA_TOOL_OPTIONS"))
	return sh.With("HOME", dir).With("TMPDIR", temp).With("JAVA_TOOL_OPTIONS", java)
}
