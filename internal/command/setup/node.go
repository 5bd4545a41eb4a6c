package setup

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
)

// imageNode is the major version of Node in Salvage's image.
const imageNode = 22

type manifest struct {
	PackageManager string
	Scripts        map[string]string
	Engines        struct{ Node string }
}

func nodeProject(d directory) (p Project, hasTests bool) {
	var m manifest
	// A broken one has no scripts, and Init says that it found no gate.
	_ = json.Unmarshal([]byte(d.text("package.json")), &m)
	name, manager, setup := packageManager(d, m)
	p.Kind, p.Setup = "Node ("+name+")", setup
	for _, script := range []string{"lint", "typecheck"} {
		if m.Scripts[script] != "" {
			p.Gates = append(p.Gates, manager+" run "+script)
		}
	}
	// npm init writes a test script that only fails.
	if test := m.Scripts["test"]; test != "" && !strings.Contains(test, "no test specified") {
		gate, report := nodeTestGate(manager, test)
		p.Gates, p.Report, hasTests = append(p.Gates, gate), report, true
	}
	if file := otherNode(d, m); file != "" {
		p.Lacks = "the version of Node that " + file + " asks for"
		with := []string{"node-version-file: " + file, "package-manager-cache: false" + whyNoCache}
		p.Toolchain = []Step{{Uses: "actions/setup-node@v6", With: with}}
	}
	return p, hasTests
}

var (
	pinnedManager = regexp.MustCompile(`^(pnpm|yarn|npm)@((\d+)[\w.-]*)`)
	pnpmLock      = regexp.MustCompile(`lockfileVersion: *['"]?(\d+)`)
)

// packageManager gives a command that works with what Node's own image has: npm, corepack and Yarn 1.
func packageManager(d directory, m manifest) (name, command, setup string) {
	var version, major string
	if pinned := pinnedManager.FindStringSubmatch(m.PackageManager); pinned != nil {
		name, version, major = pinned[1], pinned[2], pinned[3]
	}
	switch {
	case name == "pnpm" || name == "" && d.has("pnpm-lock.yaml"):
		format := firstGroup(pnpmLock, d.text("pnpm-lock.yaml"))
		command = "npx --yes pnpm@" + cmp.Or(version, map[string]string{"5": "7", "6": "8"}[format], "10")
		return "pnpm", command, command + " install"
	case name == "yarn" && major != "1":
		return "yarn", "corepack yarn", "corepack yarn install"
	case name == "yarn" || name == "" && d.has("yarn.lock"):
		return "yarn", "yarn", "yarn install"
	case d.has("package-lock.json") || d.has("npm-shrinkwrap.json"):
		return "npm", "npm", "npm ci"
	}
	return "npm", "npm", "npm install --no-package-lock"
}

var (
	nodeVersion = regexp.MustCompile(`(?m)^[ \t]*v?(\d+)`)
	nodeRange   = regexp.MustCompile(`^(>=?|[\^~=]?) *v?(\d+)[^<]*(?:<=? *(\d+))?`)
)

// otherNode names the file that asks for another Node than the image's, if one does.
func otherNode(d directory, m manifest) string {
	for _, file := range []string{".nvmrc", ".node-version"} {
		if !d.has(file) {
			continue
		}
		if text := d.text(file); firstGroup(nodeVersion, text) == strconv.Itoa(imageNode) || strings.Contains(text, "jod") {
			return ""
		}
		return file
	}
	for choice := range strings.SplitSeq(m.Engines.Node, "||") {
		parts := nodeRange.FindStringSubmatch(strings.TrimSpace(choice))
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

// These match a script that is one command, and so passes any further flag to its runner.
var (
	nodeRunner = regexp.MustCompile(`^node( [^&|;]*)? --test( [^&|;]*)?$`)
	vitest     = regexp.MustCompile(`^vitest( [^&|;<>#]*)?$`)
)

// nodeTestGate asks the test script for each test's result, if its runner can give that and no reporter is chosen.
func nodeTestGate(manager, script string) (gate, report string) {
	gate = manager + " test"
	switch {
	case strings.Contains(script, "reporter") || strings.Contains(script, "--outputFile"):
	case nodeRunner.MatchString(script):
		// Node would take a flag after the script's file names for one more file.
		gate = `NODE_OPTIONS="$NODE_OPTIONS --test-reporter=tap" ` + gate
	case vitest.MatchString(script):
		if manager == "npm" {
			gate += " --"
		}
		report = "node_modules/.cache/junit.xml"
		gate += " --reporter=default --reporter=junit --outputFile.junit=" + report
	}
	return gate, report
}
