package setup

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v4"
)

// imageNode is the major version of Node in Salvage's image.
const imageNode = 22

type manifest struct {
	PackageManager string
	Scripts        map[string]string
	Engines        struct{ Node string }
	// Workspaces is a list of globs or, for Yarn, an object that holds one.
	Workspaces json.RawMessage
}

func readManifest(d directory) (m manifest) {
	_ = json.Unmarshal([]byte(d.text("package.json")), &m) // a broken one has no scripts, and is named as left out
	// npm init writes a test script that only fails.
	if strings.Contains(m.Scripts["test"], "no test specified") {
		delete(m.Scripts, "test")
	}
	return m
}

// nodePart runs a package's own scripts. A member of a workspace is installed by the workspace's root.
func nodePart(d directory) (p part) {
	m, top := readManifest(d), workspaceOf(d)
	name, manager, install := packageManager(top, readManifest(top))
	p.kind = "Node (" + name + ")"
	for _, script := range []string{"lint", "typecheck"} {
		if m.Scripts[script] != "" {
			p.gates = append(p.gates, manager+" run "+script)
		}
	}
	if test := m.Scripts["test"]; test != "" {
		gate, report := nodeTestGate(name, manager, test)
		p.gates, p.report, p.runsTests = append(p.gates, gate), report, true
	} else if name == "bun" && d.holds("*[._]{test,spec}.{js,ts}{,x}") {
		p.gates, p.runsTests = append(p.gates, "bun test"), true
	}
	p.idle = len(p.gates) == 0 && len(workspaceGlobs(d)) == 0
	if top.path != d.path {
		return p
	}
	p.setup = []string{install}
	if file := otherNode(d, m); file != "" {
		p.lacks = "the version of Node that " + file + " asks for"
		with := []string{d.input("node-version-file", file), "package-manager-cache: false" + whyNoCache}
		p.toolchain = []Step{{Uses: "actions/setup-node@v6", With: with}}
	}
	if name == "bun" {
		p.lacks = "Bun"
		p.toolchain = append(p.toolchain, Step{Uses: "oven-sh/setup-bun@v2", With: []string{"no-cache: true" + whyNoCache}})
	}
	return p
}

// workspaceGlobs returns the folders of the packages that a package's manager installs with it.
func workspaceGlobs(d directory) []string {
	var pnpm struct{ Packages []string }
	_ = yaml.Unmarshal([]byte(d.text("pnpm-workspace.yaml")), &pnpm) // a broken one has no packages
	return quotedIn(fmt.Sprintf("%s %q", readManifest(d).Workspaces, pnpm.Packages))
}

// workspaceOf returns the root of a package's workspace, or the package itself.
func workspaceOf(d directory) directory {
	for outer := d.outer; outer != nil; outer = outer.outer {
		name, _ := outer.below(d.path)
		lists := func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, "/"+name) }
		if slices.ContainsFunc(workspaceGlobs(*outer), lists) {
			return *outer
		}
	}
	return d
}

// isRunFromAbove takes the test script of a workspace's root to find the tests of a package that has none of its own.
func isRunFromAbove(d directory) bool {
	top := workspaceOf(d)
	own, above := readManifest(d).Scripts["test"], readManifest(top).Scripts["test"]
	return top.path != d.path && above != "" && (own != "") == known().InEachPackage.MatchString(above)
}

// packageManager gives a command that, but for Bun's, works with what Node's own image has: npm, corepack and Yarn 1.
func packageManager(d directory, m manifest) (name, command, install string) {
	var version, major string
	if pinned := known().PinnedManager.FindStringSubmatch(m.PackageManager); pinned != nil {
		name, version, major = pinned[1], pinned[2], pinned[3]
	}
	switch {
	case name == "bun" || name == "" && d.has("bun.lock", "bun.lockb"):
		return "bun", "bun", "bun install"
	case name == "pnpm" || name == "" && d.has("pnpm-lock.yaml", "pnpm-workspace.yaml"):
		format := firstGroup(known().PnpmLock, d.text("pnpm-lock.yaml"))
		command = "npx --yes pnpm@" + cmp.Or(version, map[string]string{"5": "7", "6": "8"}[format], "10")
		return "pnpm", command, command + " install"
	case name == "yarn" && major != "1":
		return "yarn", "corepack yarn", "corepack yarn install"
	case name == "yarn" || name == "" && d.has("yarn.lock"):
		return "yarn", "yarn", "yarn install"
	case d.has("package-lock.json", "npm-shrinkwrap.json"):
		return "npm", "npm", "npm ci"
	}
	return "npm", "npm", "npm install --no-package-lock"
}

// otherNode names the file that asks for another Node than the image's, if one does.
func otherNode(d directory, m manifest) string {
	for _, file := range []string{".nvmrc", ".node-version"} {
		if !d.has(file) {
			continue
		}
		text := d.text(file)
		if firstGroup(known().NodeVersion, text) == strconv.Itoa(imageNode) || strings.Contains(text, "jod") {
			return ""
		}
		return file
	}
	for choice := range strings.SplitSeq(m.Engines.Node, "||") {
		parts := known().NodeRange.FindStringSubmatch(strings.TrimSpace(choice))
		if parts == nil {
			return ""
		}
		least, _ := strconv.Atoi(parts[2])
		below, unbounded := strconv.Atoi(parts[3])
		if least == imageNode || parts[1] != "" && parts[1][0] == '>' && least < imageNode &&
			(unbounded != nil || below > imageNode) {
			return ""
		}
	}
	return "package.json"
}

// nodeTestGate asks the test script for each test's result, if its runner can give that and no reporter is chosen.
func nodeTestGate(name, manager, script string) (gate, report string) {
	gate = manager + " test"
	if name == "pnpm" || name == "bun" { // before 10, `pnpm test` passes on no flag; `bun test` is Bun's own runner
		gate = manager + " run test"
	}
	switch {
	case strings.Contains(script, "reporter") || strings.Contains(script, "--outputFile"):
	case known().NodeRunner.MatchString(script):
		// Node would take a flag after the script's file names for one more file.
		gate = `NODE_OPTIONS="$NODE_OPTIONS --test-reporter=tap" ` + gate
	case known().Vitest.MatchString(script):
		if manager == "npm" {
			gate += " --"
		}
		report = "node_modules/.cache/junit.xml"
		gate += " --reporter=default --reporter=junit --outputFile.junit=" + report
	}
	return gate, report
}
