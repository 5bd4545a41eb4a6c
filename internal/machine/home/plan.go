// Package home furnishes a HOME of their own for the agent, setup and the gates, in which builds work as they do in
// the user's. It has links to the user's toolchains, copies of their package managers' settings, and caches that last.
package home

import (
	"cmp"
	_ "embed"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"salvage/internal/machine/proc"
	"salvage/internal/text/redact"
)

//go:embed places.txt
var placesText string

// place is a line of places.txt.
type place struct{ kind, name, variable string }

func places(kinds ...string) (all []place) {
	for line := range strings.Lines(placesText) {
		if words := append(strings.Fields(line), "", ""); slices.Contains(kinds, words[0]) {
			all = append(all, place{words[0], words[1], words[2]})
		}
	}
	return all
}

// Config is the user's side. Its paths have no links in them.
type Config struct {
	// User has Salvage's own environment, and the user's checkout as its directory. Home is empty if nothing of the
	// user's home may be lent.
	User proc.Shell
	Home string
	// InPlace says that the agent works in that checkout, and Origin is the address that it was cloned from.
	InPlace bool
	Origin  string
	// Closed lists paths that no toolchain may open whole, and Allowed those that the user has opened.
	Closed, Allowed []string
	// Git is the user's global configuration of git.
	Git         [][2]string
	Credentials *redact.Secrets
}

// Plan is what each HOME of a run holds. Closed has grown by the user's private folders.
type Plan struct {
	Config
	// Readable lists what the links lead to, and whatever else of the user's a build must read.
	Readable []string
	// Secrets are those in the copied settings. Censored names the files that lost a line with a credential.
	Secrets, Censored []string

	places []place
	items  []item
}

// item is a folder, a link or a file, by its name in a HOME.
type item struct {
	name, link string
	text       []byte
}

func (i item) isFolder() bool { return i.link == "" && i.text == nil }

// NewPlan looks at the user's home. It must do so before any untrusted code has run.
func NewPlan(c Config) *Plan {
	p := &Plan{Config: c, places: places("cache", "folder", "closed", "settings", "tool")}
	for _, path := range c.Allowed {
		p.link(p.NameOf(path), path)
	}
	for _, own := range places("cache", "folder", "closed") {
		if own.kind == "closed" || own.kind == "folder" && strings.HasPrefix(own.variable, "XDG_") {
			p.Closed = append(p.Closed, Real(p.usersPlace(own)))
		}
		if own.kind != "closed" {
			p.add(item{name: own.name})
		}
	}
	p.Closed = slices.DeleteFunc(p.Closed, func(path string) bool { return path == "" || path == "/" })
	p.copySettings()
	p.linkToolchains()
	return p
}

// add adds an item, unless an earlier one is in its way.
func (p *Plan) add(next item) {
	inTheWay := func(earlier item) bool {
		return !earlier.isFolder() && Within(next.name, earlier.name) || !next.isFolder() && Within(earlier.name, next.name)
	}
	if filepath.IsLocal(next.name) && !slices.ContainsFunc(p.items, inTheWay) {
		p.items = append(p.items, next)
	}
}

func (p *Plan) link(name, target string) {
	if exists(target) {
		p.add(item{name: name, link: target})
	}
}

// NameOf returns a path's name in the user's home, or "" if it lies elsewhere.
func (p *Plan) NameOf(path string) string {
	if name, ok := strings.CutPrefix(path, p.Home+"/"); ok && p.Home != "" {
		return name
	}
	return ""
}

// Users returns where the user has what a HOME has under a name, or "" if that is not known.
func (p *Plan) Users(name string) string {
	for dir := name; dir != "." && dir != "/"; dir = filepath.Dir(dir) {
		for _, moved := range p.places {
			if first, _, _ := strings.Cut(p.User.Getenv(moved.variable), ":"); moved.name == dir && filepath.IsAbs(first) {
				return filepath.Join(first, name[len(dir):])
			}
		}
	}
	if p.Home == "" {
		return ""
	}
	return filepath.Join(p.Home, name)
}

func (p *Plan) usersPlace(of place) string {
	if of.name == "-" {
		return p.User.Getenv(of.variable)
	}
	return p.Users(of.name)
}

// Within reports whether a path is one of some directories, or lies below one.
func Within(path string, dirs ...string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool {
		return dir != "" && strings.HasPrefix(path+"/", strings.TrimSuffix(dir, "/")+"/")
	})
}

// Real returns an absolute path with its links followed, as far as it exists. For any other it returns "".
func Real(path string) string {
	if !filepath.IsAbs(path) {
		return ""
	}
	path = filepath.Clean(path)
	if target, err := filepath.EvalSymlinks(path); err == nil || path == "/" {
		return cmp.Or(target, path)
	}
	return filepath.Join(Real(filepath.Dir(path)), filepath.Base(path))
}

func exists(path ...string) bool {
	_, err := os.Stat(filepath.Join(path...))
	return err == nil
}
