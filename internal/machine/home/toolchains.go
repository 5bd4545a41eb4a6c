package home

import (
	_ "embed"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	//go:embed install-at-home.sh
	installAtHome []byte
	//go:embed salvage.pth
	pythonStartup string
)

// wrappers is the folder, first on the PATH, that holds install-at-home.sh.
const wrappers = ".salvage/bin"

// Certificate matches the variables that name a certificate authority.
var Certificate = regexp.MustCompile(`(?i)(_CERTS?|CERT_(FILE|DIR)|_CERTIFICATE|CA_?BUNDLE|CAINFO|CAFILE)$`)

// linkToolchains lends the tools of places.txt, and whatever the PATH leads to.
func (p *Plan) linkToolchains() {
	for _, tool := range places("tool") {
		if name, each := strings.CutSuffix(tool.name, "/*"); each {
			entries, _ := os.ReadDir(p.Users(name)) // few users have all of these
			for _, entry := range slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return e.Name()[0] == '.' }) {
				p.lend(filepath.Join(name, entry.Name()), filepath.Join(p.Users(name), entry.Name()))
			}
		} else if name != "-" {
			p.lend(name, p.Users(name))
		} else {
			p.lendWhereTheyAre(filepath.SplitList(p.usersPlace(tool))...)
		}
	}
	for _, entry := range p.User.Env {
		if name, value, _ := strings.Cut(entry, "="); Certificate.MatchString(name) {
			p.Readable = append(p.Readable, Real(value))
		}
	}
	for _, dir := range filepath.SplitList(p.User.Getenv("PATH")) {
		if filepath.IsAbs(dir) {
			p.lendPrograms(Real(dir))
		}
	}
	for _, program := range []string{"npm", "corepack"} {
		if p.User.Has(program) {
			p.add(item{name: filepath.Join(wrappers, program), text: installAtHome})
		}
	}
}

var python = regexp.MustCompile(`^python3\.\d+$`)

// lendPrograms lends the installation that a folder of the PATH belongs to, and those that its links lead into.
func (p *Plan) lendPrograms(dir string) {
	p.lendWhereTheyAre(installation(dir)...)
	entries, _ := os.ReadDir(dir) // a PATH may name what is not there
	for _, entry := range entries {
		if python.MatchString(entry.Name()) {
			p.preparePython(".local/lib/" + entry.Name() + "/site-packages")
		}
		// The system's own links are many, and lead into nobody's home.
		if entry.Type() != fs.ModeSymlink || Within(dir, "/usr/bin", "/usr/sbin", "/bin", "/sbin") {
			continue
		}
		program := Real(filepath.Join(dir, entry.Name()))
		folder := filepath.Dir(program)
		if holdsMore := filepath.Dir(folder) == p.Home || exists(folder, ".git"); !holdsMore {
			p.lendWhereTheyAre(installation(folder)...)
		}
		p.lendWhereTheyAre(program)
	}
}

// installation returns the folders that the programs in one may need. A folder with nothing but `bin` often keeps a
// login beside it, and one with `.git` is somebody's project, so neither is opened whole.
func installation(dir string) (folders []string) {
	if project, _, found := strings.Cut(dir+"/", "/node_modules/"); found {
		return []string{project + "/node_modules"}
	}
	prefix, name := filepath.Dir(dir), filepath.Base(dir)
	if !slices.Contains([]string{"bin", "sbin", "condabin", "shims"}, name) {
		return []string{dir}
	}
	hasLibraries := exists(prefix, "lib") || exists(prefix, "libexec") || exists(prefix, "share")
	if name == "shims" || hasLibraries && !exists(prefix, ".git") {
		folders = append(folders, prefix)
	}
	for _, part := range []string{name, "lib", "lib64", "libexec", "include"} {
		folders = append(folders, filepath.Join(prefix, part))
	}
	return folders
}

func (p *Plan) lendWhereTheyAre(paths ...string) {
	for _, path := range paths {
		p.lend(p.NameOf(path), path)
	}
}

// lend makes a path readable and links it under a name, unless that would open what is to stay closed. Of the user's
// checkout, only a virtual environment is lent, and only if no agent can change it.
func (p *Plan) lend(name, path string) {
	if path == "" || !exists(path) {
		return
	}
	path = Real(path)
	holdsClosed := slices.ContainsFunc(p.Closed, func(closed string) bool { return Within(closed, path) })
	if holdsClosed || Within(path, p.User.Dir) && (p.InPlace || !exists(path, "pyvenv.cfg")) {
		return
	}
	if Within(path, p.Closed...) && !Within(path, p.Readable...) {
		p.Readable = append(p.Readable, path)
	}
	p.link(name, path)
}

func (p *Plan) preparePython(packages string) {
	p.lend("", p.Users(packages))
	text := strings.ReplaceAll(pythonStartup, "USERS_PACKAGES", strconv.Quote(filepath.Join("/", p.Home, packages)))
	p.add(item{name: packages + "/salvage.pth", text: []byte(text)})
}
