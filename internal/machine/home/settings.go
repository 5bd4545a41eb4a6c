package home

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"salvage/internal/git/vault"
	"salvage/internal/text/redact"
)

var (
	// literal finds a setting whose value is written out, not taken from a variable.
	literal = regexp.MustCompile(`(?m)([\w-]+)[ \t]*[=:][ \t]*"?([^\s"$]+)"?\s*$`)
	// publishingToken is the part of Cargo's credentials for crates.io, which no build needs.
	publishingToken = regexp.MustCompile(`(?m)^\[registry\]\s+token.*`)
)

// copySettings copies what tells package managers of mirrors and private registries.
func (p *Plan) copySettings() {
	for _, file := range places("settings") {
		path := Real(p.Users(file.name))
		lines := slices.Collect(strings.Lines(smallFile(path)))
		if len(lines) == 0 || Within(path, p.User.Dir) {
			continue
		}
		kept := slices.DeleteFunc(slices.Clone(lines), p.Credentials.Contains)
		text := publishingToken.ReplaceAllString(strings.Join(kept, ""), "")
		if len(kept) < len(lines) {
			p.Censored = append(p.Censored, path)
		} else if len(text) == len(strings.Join(lines, "")) && p.NameOf(path) != "" {
			p.Readable = append(p.Readable, path) // Cargo and Yarn also read it from a folder above the checkout
		}
		for _, match := range literal.FindAllStringSubmatch(text, -1) {
			p.noteSetting(match[1], match[2])
		}
		p.add(item{name: file.name, text: []byte(text)})
	}
	// In each new HOME, Go would start its counters and a process to look after them.
	p.add(item{name: ".config/go/telemetry/mode", text: []byte("off")})
	p.copyRegistryLogins()
	p.copyGitSettings()
}

func (p *Plan) noteSetting(name, value string) {
	p.Secrets = append(p.Secrets, redact.FromEnv([]string{name + "=" + value})...)
	if Certificate.MatchString("_" + name) {
		p.Readable = append(p.Readable, Real(value))
	}
}

var (
	netrcEntry       = regexp.MustCompile(`\bmachine\s+(\S+)(?:\s+(?:login|account|password)\s+\S+)+`)
	registryVariable = regexp.MustCompile(`(?i)^(GOPROXY=|PIP_|UV_|POETRY_|NPM_CONFIG_)`)
)

// copyRegistryLogins copies the entries of .netrc for the hosts that a registry setting names. Git reads that file
// too, so the repository's own host is never among them.
func (p *Plan) copyRegistryLogins() {
	named := slices.DeleteFunc(slices.Clone(p.User.Env), func(entry string) bool {
		return !registryVariable.MatchString(entry)
	})
	for _, file := range p.items {
		named = append(named, string(file.text))
	}
	for _, file := range []string{"pyproject.toml", "requirements.txt"} {
		named = append(named, smallFile(filepath.Join(p.User.Dir, file)))
	}
	var logins []byte
	for _, entry := range netrcEntry.FindAllStringSubmatch(smallFile(p.Users(".netrc")), -1) {
		host := entry[1]
		servesGit := strings.Contains(p.Origin, host) || strings.HasSuffix(host, "github.com")
		isRegistry := regexp.MustCompile(`(://|@)` + regexp.QuoteMeta(host) + `([^\w.-]|$)`)
		if !servesGit && slices.ContainsFunc(named, isRegistry.MatchString) && !p.Credentials.Contains(entry[0]) {
			logins = append(logins, entry[0]+"\n"...)
		}
	}
	if logins != nil {
		p.add(item{name: ".netrc", text: logins})
	}
}

// harmlessToGit matches the settings that tests and fetches may count on, and that lead to no credential.
var harmlessToGit = regexp.MustCompile(`^(user\.(name|email)|init\.defaultbranch|safe\.directory|protocol\..*|` +
	`filter\.lfs\..*|http\.(.*\.)?(proxy|sslcainfo|sslverify)|url\.(https?://[^@]*|file:.*|/.*)\.insteadof)$`)

// copyGitSettings gives git a name, which is the user's if they have one, and turns the system's credential helper off.
func (p *Plan) copyGitSettings() {
	settings := [][2]string{{"user.name", "Agent"}, {"user.email", "agent@localhost"}, {"credential.helper", ""}}
	for _, setting := range p.Git {
		if harmlessToGit.MatchString(setting[0]) {
			// `git config` refuses to change a key that is there twice.
			isIdentity := strings.HasPrefix(setting[0], "user.")
			replaced := func(earlier [2]string) bool { return isIdentity && earlier[0] == setting[0] }
			settings = append(slices.DeleteFunc(settings, replaced), setting)
			p.noteSetting(setting[0], setting[1])
		}
	}
	p.add(item{name: ".gitconfig", text: vault.ConfigFile(settings)})
}

// smallFile reads a file of settings. Anything else reads as empty.
func smallFile(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > 1<<20 {
		return ""
	}
	text, _ := os.ReadFile(path) // to a package manager, a missing file is an empty one too
	return string(text)
}

// Texts returns the user's settings and the project's, in which a package manager may expand variables.
func (p *Plan) Texts() (all string) {
	for _, file := range places("settings") {
		all += smallFile(p.Users(file.name)) + smallFile(filepath.Join(p.User.Dir, file.name))
	}
	return all
}
