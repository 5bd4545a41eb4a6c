package setup

import (
	_ "embed"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
	"mvdan.cc/sh/v3/syntax"

	"salvage/internal/git/pathset"
	"salvage/internal/task/testpaths"
	"salvage/internal/text/glob"
	"salvage/internal/text/table"
)

// Project is what a repository's files say about how to install and check it.
type Project struct {
	// Kinds are for people: "Go", "Node (pnpm) in web".
	Kinds []string
	// Setup and Gates have one shell line each. Reports are the JUnit XML files that the gates write. Those lie where
	// git ignores them, so that an agent who runs a gate does not add them to the work.
	Setup, Gates, Reports []string
	// Lacks is what the project needs and Salvage's image does not have. If there is any, the host action is used, after
	// the steps of Toolchain.
	Lacks     []string
	Toolchain []Step
	// LeftOut are the manifests that got no gate, and Unreached the test files that no gate runs.
	LeftOut, Unreached []string
	// NeedsTags says that the version comes from them.
	NeedsTags, HasSubmodules bool
}

// Step is a workflow step: an action with its lines of inputs, or a command.
type Step struct {
	Uses, Run string
	With      []string
}

// Action is the variant of Salvage that can see the project's toolchain.
func (p Project) Action() string {
	if len(p.Lacks) > 0 {
		return owner + "/salvage/action/host@v1"
	}
	return owner + "/salvage@v1"
}

// part is what checks the folder of one manifest. Its commands and its report are relative to that folder.
type part struct {
	kind         string
	setup, gates []string
	report       string
	lacks        string
	toolchain    []Step
	// runsTests says that the gates run the folder's test files, and idle that there is nothing to check yet.
	runsTests, idle bool
}

// directory is a folder of the repository.
type directory struct {
	root, path string
	// files are its own: those below it, less the ones in nested, the folders of its ecosystem's other manifests.
	files, nested []string
	// outer is the nearest such folder above it, or nil.
	outer *directory
}

func (d directory) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, err := os.Stat(filepath.Join(d.root, d.path, name))
		return err == nil
	})
}

// text joins some files. One that cannot be read says nothing about the project.
func (d directory) text(names ...string) (all string) {
	for _, name := range names {
		content, _ := os.ReadFile(filepath.Join(d.root, d.path, name))
		all += strings.ReplaceAll(strings.TrimPrefix(string(content), "\ufeff"), "\r\n", "\n") + "\n"
	}
	return all
}

// holds reports whether one of its own files matches a glob.
func (d directory) holds(globs ...string) bool {
	return slices.ContainsFunc(d.files, func(name string) bool { return glob.Match(globs, name) })
}

// below returns a path in the repository as one in the directory, if it lies there.
func (d directory) below(name string) (string, bool) {
	return strings.CutPrefix("./"+name, "./"+strings.TrimPrefix(d.path+"/", "./"))
}

//go:embed known.yml
var knownFile []byte

// known is what that file lists and explains.
var known = table.Of[struct {
	NotOwn, Asides, OtherManifests                                                     []string
	TestName, VersionFromTags, CargoExcludes, JavaVersion, ToxSettings, TestExtra      table.Pattern
	InEachPackage, PinnedManager, PnpmLock, NodeVersion, NodeRange, NodeRunner, Vitest table.Pattern
	Installable, Requirement, PythonVersion, PythonRange, PythonBound, OnlyForPytest   table.Pattern
}](knownFile)

// Detect recognises every part of the project in a repository. Files lists its paths.
func Detect(root string, files []string) Project {
	top := directory{root: root, path: "."}
	files = slices.DeleteFunc(slices.Clone(files), func(name string) bool {
		return glob.Match(known().NotOwn, name) || testpaths.IsFixture(name)
	})
	p := Project{HasSubmodules: top.has(".gitmodules")}
	for _, name := range files {
		if glob.Match(known().OtherManifests, name) {
			p.LeftOut = append(p.LeftOut, name)
		}
		if testpaths.IsCode(name) && testpaths.IsTest(name, nil) && known().TestName.MatchString(name) {
			p.Unreached = append(p.Unreached, name)
		}
	}
	for _, e := range ecosystems {
		p.addAll(e, e.directories(root, files), false)
	}
	// A project that has no tests yet gets the gates of its first manifest, for the tests that the agent is to write.
	for _, e := range ecosystems {
		if len(p.Kinds) > 0 {
			break
		}
		if dirs := e.directories(root, files); len(dirs) > 0 && dirs[0].path == "." {
			p.LeftOut = slices.DeleteFunc(p.LeftOut, func(name string) bool { return slices.Contains(e.manifests, name) })
			p.addAll(e, dirs[:1], true)
		}
	}
	return p
}

// directories returns the folders of an ecosystem's manifests, each before those below it.
func (e ecosystem) directories(root string, files []string) (dirs []*directory) {
	byPath := map[string]*directory{}
	nearest := func(name string) *directory {
		for dir := range pathset.Parents(name) {
			if byPath[dir] != nil {
				return byPath[dir]
			}
		}
		return byPath["."]
	}
	for _, name := range files {
		isForTests := path.Base(name) == "requirements.txt" && testpaths.IsTest(name, nil)
		if dir := path.Dir(name); slices.Contains(e.manifests, path.Base(name)) && !isForTests {
			byPath[dir] = &directory{root: root, path: dir}
		} else if glob.Match(e.implied, name) {
			byPath["."] = &directory{root: root, path: "."}
		}
	}
	for _, name := range files {
		if d := nearest(name); d != nil {
			own, _ := d.below(name)
			d.files = append(d.files, own)
		}
	}
	if byPath["."] != nil {
		dirs = append(dirs, byPath["."])
	}
	for _, dir := range slices.DeleteFunc(slices.Sorted(maps.Keys(byPath)), func(dir string) bool { return dir == "." }) {
		d := byPath[dir]
		d.outer, dirs = nearest(dir), append(dirs, d)
		if d.outer != nil {
			inner, _ := d.outer.below(dir)
			d.outer.nested = append(d.outer.nested, inner)
		}
	}
	return dirs
}

// addAll gives each folder of an ecosystem its gates, unless those of a folder above it see to that.
func (p *Project) addAll(e ecosystem, dirs []*directory, evenIdle bool) {
	parts := map[*directory]part{}
	for _, d := range dirs {
		own := e.part(*d)
		p.NeedsTags = p.NeedsTags || known().VersionFromTags.MatchString(d.text(e.manifests...))
		outer, outerIsGated := parts[d.outer]
		hasUnreached := slices.ContainsFunc(p.Unreached, func(name string) bool { _, in := d.below(name); return in })
		switch {
		case outerIsGated && e.isMember != nil && e.isMember(*d):
			own = outer
		case e.lastResort && (own.idle || len(p.Gates) > 0 && !hasUnreached):
			continue
		case own.idle && !evenIdle, d.path != "." && glob.Match(known().Asides, d.path+"/"), strings.Contains(d.path, "\n"):
			if i := slices.IndexFunc(e.manifests, func(name string) bool { return d.has(name) }); i >= 0 {
				p.LeftOut = append(p.LeftOut, path.Join(d.path, e.manifests[i]))
			}
			continue
		default:
			p.add(d.path, own)
		}
		parts[d] = own
		files := pathset.From(d.files)
		p.Unreached = slices.DeleteFunc(p.Unreached, func(name string) bool {
			inner, isBelow := d.below(name)
			return own.runsTests && isBelow && (e.lastResort || files[inner]) && glob.Match([]string{e.tests}, name)
		})
	}
}

// add adds a folder's part, with its commands written from the repository's root.
func (p *Project) add(dir string, own part) {
	setup, enter := own.setup, ""
	if dir != "." {
		own.kind, enter = own.kind+" in "+dir, "cd "+quote(dir)+" && "
		if len(setup) > 0 {
			setup = []string{"(" + enter + strings.Join(setup, " && ") + ")"}
		}
	}
	p.Kinds, p.Setup = append(p.Kinds, own.kind), append(p.Setup, setup...)
	for _, gate := range own.gates {
		p.Gates = append(p.Gates, enter+gate)
	}
	if own.report != "" {
		p.Reports = append(p.Reports, path.Join(specialInGlob.ReplaceAllString(dir, "?"), own.report))
	}
	if own.lacks != "" && !slices.Contains(p.Lacks, own.lacks) {
		p.Lacks = append(p.Lacks, own.lacks)
	}
	for _, step := range own.toolchain {
		if !slices.ContainsFunc(p.Toolchain, func(s Step) bool { return s.Uses == step.Uses && s.Run == step.Run }) {
			p.Toolchain = append(p.Toolchain, step)
		}
	}
}

var specialInGlob = regexp.MustCompile(`[][{}*,!\\]`)

// quote spells a relative path for a shell, so that no command takes it for a flag.
func quote(name string) string {
	if strings.HasPrefix(name, "-") {
		name = "./" + name
	}
	quoted, _ := syntax.Quote(name, syntax.LangBash) // it fails only for a NUL, which no path has
	return quoted
}

// input spells a line under `with` whose value is a file of the directory.
func (d directory) input(name, file string) string {
	value, _ := yaml.Marshal(path.Join(d.path, file)) // any string can be spelled
	return name + ": " + strings.TrimSpace(string(value))
}

func firstGroup(re table.Pattern, text string) string {
	if m := re.FindStringSubmatch(text); m != nil {
		return m[1]
	}
	return ""
}
