package setup

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"salvage/internal/text/glob"
)

// ecosystem is a family of tools that one kind of manifest stands for.
type ecosystem struct {
	// manifests mark a folder as its own. A file that matches implied marks the repository's root.
	manifests, implied []string
	// tests matches the test files in its languages.
	tests string
	part  func(directory) part
	// isMember, unless nil, reports whether the gates of the folder above run a folder's tests too.
	isMember func(directory) bool
	// lastResort marks one that counts only where the others leave tests unreached.
	lastResort bool
}

const onJVM = "*.{java,kt,scala,groovy}"

var ecosystems = []ecosystem{
	{manifests: []string{"go.mod"}, tests: "*.go", part: goPart},
	{manifests: []string{"Cargo.toml"}, tests: "*.rs", part: cargoPart, isMember: inCargoWorkspace},
	{manifests: []string{"pom.xml"}, tests: onJVM, part: mavenPart, isMember: isMavenModule},
	{manifests: gradleFiles, tests: onJVM, part: gradlePart, isMember: isGradleSubproject},
	{manifests: pythonManifests, implied: usualPythonTests, tests: "*.py", part: pythonPart, isMember: inUVWorkspace},
	{manifests: []string{"package.json"}, tests: "*.{,c,m}{js,ts}{,x}", part: nodePart, isMember: isRunFromAbove},
	{manifests: []string{"Gemfile"}, tests: "*.rb", part: bundlerPart},
	{manifests: makefiles, tests: "*", part: makePart, lastResort: true},
}

const whyNoCache = " # the agent could write to a cache that other workflows restore"

// goPart checks one module, since `./...` never enters another, even in a workspace.
func goPart(d directory) part {
	isBuilt := func(name string) bool {
		return path.Ext(name) == ".go" && !strings.Contains(d.text(name), "//go:build")
	}
	p := part{kind: "Go", lacks: "Go", runsTests: true, idle: !slices.ContainsFunc(d.files, isBuilt)}
	command, version := "go", d.input("go-version-file", "go.mod")
	top := directory{root: d.root, path: "."}
	uses := regexp.MustCompile(`(?m)^\s*(use\s+)?"?(\./)?` + regexp.QuoteMeta(d.path) + `/?"?\s*(//.*)?$`)
	switch {
	case uses.MatchString(top.text("go.work")): // there, `go mod download` would add to go.work.sum
		version = top.input("go-version-file", "go.work")
	case top.has("go.work"):
		command = "GOWORK=off go"
		fallthrough
	default:
		p.setup = []string{command + " mod download"}
	}
	p.gates = []string{command + " vet ./...", command + " test -json ./..."}
	p.toolchain = []Step{{Uses: "actions/setup-go@v6", With: []string{version, "cache: false" + whyNoCache}}}
	return p
}

// cargoPart needs no action: GitHub's runners have rustup, whose cargo installs the toolchain that a project pins.
func cargoPart(directory) part {
	return part{
		kind: "Rust", setup: []string{"cargo fetch"}, gates: []string{"cargo test --workspace"}, runsTests: true,
		lacks: "Rust", toolchain: []Step{{Run: "cargo --version"}},
	}
}

// inCargoWorkspace goes by Cargo's rule that a package below a workspace must be a member, or say that it is none.
func inCargoWorkspace(d directory) bool {
	for outer := d.outer; outer != nil && !strings.Contains(d.text("Cargo.toml"), "[workspace"); outer = outer.outer {
		if text := outer.text("Cargo.toml"); strings.Contains(text, "[workspace") {
			name, _ := outer.below(d.path)
			return !glob.Match(quotedIn(firstGroup(known().CargoExcludes, text)), name+"/")
		}
	}
	return false
}

var quoted = regexp.MustCompile(`["'][^"'\n]+["']`)

// quotedIn returns the paths in a list of strings, as globs from the list's own folder.
func quotedIn(list string) (globs []string) {
	for _, item := range quoted.FindAllString(list, -1) {
		globs = append(globs, path.Join("/", item[1:len(item)-1]))
	}
	return globs
}

// javaPart asks for the Java that a build names, but for no older one than current Maven and Gradle run on.
func javaPart(kind, build, gate, report string) part {
	version, _ := strconv.Atoi(firstGroup(known().JavaVersion, build))
	with := []string{"distribution: temurin", "java-version: " + strconv.Itoa(max(version, 17))}
	return part{
		kind: "Java (" + kind + ")", gates: []string{gate}, report: report, runsTests: true,

		lacks: "Java", toolchain: []Step{{Uses: "actions/setup-java@v5", With: with}},
	}
}

// wrapperOr prefers the script with which a project pins its build tool.
func (d directory) wrapperOr(script, program string) string {
	if d.has(script) {
		return "./" + script
	}
	return program
}

func mavenPart(d directory) part {
	// Only integration tests are worth the later phase, in which many a project signs its archives.
	pom, phase := d.text("pom.xml"), "test"
	if strings.Contains(pom, "maven-failsafe-plugin") {
		phase = "verify"
	}
	return javaPart("Maven", pom, d.wrapperOr("mvnw", "mvn")+" -B "+phase, "**/target/*-reports/TEST-*.xml")
}

func isMavenModule(d directory) bool {
	name, _ := d.outer.below(d.path)
	listed := regexp.MustCompile(`<module>\s*(\./)?` + regexp.QuoteMeta(name) + `(/|/pom.xml)?\s*<`)
	return listed.MatchString(d.outer.text("pom.xml"))
}

var gradleFiles = []string{"settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts"}

func gradlePart(d directory) part {
	gate := d.wrapperOr("gradlew", "gradle") + " --no-daemon check"
	return javaPart("Gradle", d.text(gradleFiles...), gate, "**/build/test-results/**/TEST-*.xml")
}

func isGradleSubproject(d directory) bool { return !d.has("settings.gradle", "settings.gradle.kts") }

func bundlerPart(d directory) part {
	ruby := Step{Uses: "ruby/setup-ruby@v1", With: []string{"ruby-version: ruby"}}
	if d.has(".ruby-version", ".tool-versions") {
		ruby.With = []string{d.input("working-directory", ".")}
	}
	p := part{kind: "Ruby (Bundler)", setup: []string{"bundle install"}, lacks: "Ruby", toolchain: []Step{ruby}}
	if d.holds("/spec/**/*_spec.rb") {
		p.gates = append(p.gates, "bundle exec rspec")
	}
	switch {
	case !d.holds("/test/**/{test_*,*_test}.rb"):
	case d.has("bin/rails"):
		p.gates = append(p.gates, "bin/rails test")
	case d.has("Rakefile"):
		p.gates = append(p.gates, "bundle exec rake test")
	default:
		const loadAll = `'Dir["./test/**/{test_*,*_test}.rb"].each { require _1 }'`
		p.gates = append(p.gates, "bundle exec ruby -Ilib -Itest -e "+loadAll)
	}
	p.runsTests, p.idle = len(p.gates) > 0, len(p.gates) == 0
	return p
}

var makefiles = []string{"GNUmakefile", "makefile", "Makefile"}

func makePart(d directory) part {
	for _, target := range []string{"test", "tests", "check"} {
		if regexp.MustCompile(`(?m)^([\w-]+ +)*` + target + `( +[\w-]+)* *:($|[^=])`).MatchString(d.text(makefiles...)) {
			return part{kind: "Make", gates: []string{"make " + target}, runsTests: true}
		}
	}
	return part{idle: true}
}
