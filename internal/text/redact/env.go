package redact

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"salvage/internal/text/table"
)

var (
	camelCase = regexp.MustCompile(`([a-z])([A-Z])`)
	separator = regexp.MustCompile(`[^A-Z0-9]+`)

	// Names are matched as upper-case parts with an underscore on each side.
	secretPart = regexp.MustCompile(
		`(_KEYS?|APIKEY|TOKEN|SECRETS?|PASSWORD|PASSWD|_PASS|PASSPHRASE|_CREDENTIALS?|_PAT|[A-Z]_PWD)_|_AUTH(ORIZATION)?_$`)
	aboutSecret = regexp.MustCompile(
		`_(PATH|FILE|DIR|IDS?|URL|URI|ENDPOINT|NAME|ARN|TYPE|PREFIX|HEADER|HELPER|COMMAND|` +
			`TTL|EXPIRY|EXPIRATION|ALGORITHM)_$` +
			`|_(PUBLIC|PUBLISHABLE|CACHE|PARTITION|SORT|PROJECT|GIT_CONFIG)_KEY_|_PUBLIC_|^_GPG_KEYS?_$`)

	plainWord   = regexp.MustCompile(`^([A-Z]?[a-z]{1,15}|[A-Z]{1,15}|[0-9.]{1,15})$`)
	placeholder = regexp.MustCompile(`(?i)^((test(ing)?|dev(elopment)?|ci|local|my|your|super` +
		`|dummy|fake|example|change|me|not|a|real` +
		`|root|admin|user|db|postgres|mysql|redis|minio|api|jwt|key|token|secret|pass(w[o0]rd)?)[-_ ]?)+[0-9]{0,4}!?$`)
	filePath    = regexp.MustCompile(`^(~|\.\.?|/[a-z]{3,}|/Users)/\S*$`)
	urlPassword = regexp.MustCompile(`://([^/\s:@]*):([^/\s]+)@`)
)

// FromEnv picks the secrets out of an environment: the values of variables named like keys, tokens, secrets,
// passwords or credentials, and passwords inside URLs. It passes over values that any text may hold.
func FromEnv(environ []string) []string {
	var found []string
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		value = strings.TrimSpace(value)
		if secretName(name) && !trivial(value) {
			found = append(found, value)
		}
		for _, match := range urlPassword.FindAllStringSubmatch(value, -1) {
			password, err := url.PathUnescape(match[2])
			if err != nil {
				password = match[2]
			}
			if trivial(password) || password == match[1] && isWords(password) {
				continue
			}
			found = append(found, password)
			if password != match[2] {
				found = append(found, match[2])
			}
		}
	}
	return found
}

func secretName(name string) bool {
	name = separator.ReplaceAllString("_"+strings.ToUpper(camelCase.ReplaceAllString(name, "${1}_$2"))+"_", "_")
	return secretPart.MatchString(name) && !aboutSecret.MatchString(name)
}

func trivial(value string) bool {
	const shortestInEnv = 8
	return len(value) < shortestInEnv || plainWord.MatchString(value) ||
		placeholder.MatchString(value) || filePath.MatchString(value)
}

var (
	phrase = table.Regexp(`^([A-Z]?[a-z]{1,15}|[A-Z]{1,15})([-_. ]([A-Z]?[a-z]{1,15}|[A-Z]{1,15})|[A-Z][a-z]{2,15})*$`)
	word   = table.Regexp(`[A-Z]?[a-z]+|[A-Z]+`)
	// madeUp matches what says of itself that it is no secret, and what only refers to one.
	madeUp = table.Regexp(`(?i)\b(development|example|sample|change(me)?|your|insecure|not)\b`)
	blank  = table.Regexp(`^(\$[{(].*|\$[A-Z_]+|<.*>|\{\{.*|[\w-]*(x{6,}|X{6,}|\*{6,}|\.{3}))$`)

	// longToken and setting find a secret inside a longer value, such as a webhook's address or a connection string.
	longToken = table.Regexp(`[\w+-]{24,}`)
	setting   = table.Regexp(`[?&; ](\w+)=([^&; ]+)`)
	// isRandomAnyway matches the names of what is random and no secret.
	isRandomAnyway = table.Regexp(
		`(?i)(^|_)(UU)?(ID|SHA\d*|HASH|DIGEST|CHECKSUM|INTEGRITY|REF|REVISION|VERSION|NAME|SEED)$|PUBLI|CACHE`)

	assignment = table.Regexp(`([\w.-]+)["']?[ \t]*(?:=>|:=|[:=])[ \t]*(?:"((?:\\.|[^"\\])*)"|'([^']*)'|([^\s{[]\S*))` +
		`|\b(password)\s+([^\s=:]\S*)`)
	anyToken   = table.Regexp(`[\w+/.-]{16,}`)
	address    = table.Regexp(`\w+://[^\s"']+`)
	privateKey = table.Regexp(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----.*?-----END [A-Z ]+-----`)

	envFile = table.Regexp(
		`(^|/)(\.env(rc)?([.-][^/]*)?|[^/]*\.env|\.(dev\.vars|secrets|npmrc|pypirc|netrc|git-credentials))$`)
)

// OfEnv returns the secrets of an environment.
func OfEnv(environ []string) *Secrets {
	s := New()
	s.add(words, FromEnv(environ))
	s.Add(guess(environ)...)
	return s
}

// guess returns the values that look like secrets: by their name unless they are words, or by their randomness alone.
func guess(environ []string) []string {
	var found []string
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		named := FromEnv([]string{entry})
		for _, inner := range setting().FindAllStringSubmatch(value, -1) {
			named = append(named, FromEnv([]string{inner[1] + "=" + inner[2]})...)
		}
		found = append(found, slices.DeleteFunc(named, isWords)...)
		if len(named) > 0 || isRandomAnyway().MatchString(name) || strings.HasPrefix(value, "/") {
			continue
		}
		for _, candidate := range longToken().FindAllString(value, -1) {
			// Checksums and ids are in one case.
			if isRandom(candidate) && strings.ToLower(candidate) != candidate && strings.ToUpper(candidate) != candidate {
				found = append(found, candidate)
			}
		}
	}
	return found
}

// isWords reports whether a value is ordinary words. Four or more are a passphrase, unless they say otherwise.
func isWords(value string) bool {
	all := word().FindAllString(value, -1)
	isOrdinary := len(all) < 4 || madeUp().MatchString(strings.Join(all, " "))
	return phrase().MatchString(value) && isOrdinary || blank().MatchString(value)
}

// isRandom reports whether a value changes between digits, letters and signs as often as a generated one does.
func isRandom(value string) bool {
	changes := 0
	for i := 1; i < len(value); i++ {
		before, c := rune(value[i-1]), rune(value[i])
		if unicode.IsDigit(before) != unicode.IsDigit(c) || unicode.IsLower(before) && unicode.IsUpper(c) {
			changes++
		}
	}
	isCode := strings.ContainsAny(value, " ()[]") || !strings.ContainsAny(value, "0123456789")
	return !isCode && changes >= max(3, len(value)/6)
}

// IsEnvFile reports whether a file is of the kind in which people and login steps keep credentials.
func IsEnvFile(path string) bool { return envFile().MatchString(path) }

// FromFile returns the values in a file that look like secrets. Unless it is an env file, they must be random, since
// code has many names such as `token`.
func FromFile(path, text string) []string {
	var entries []string
	for _, m := range assignment().FindAllStringSubmatch(text, -1) {
		entries = append(entries, m[1]+m[5]+"="+m[2]+m[3]+strings.TrimRight(m[4], ",;")+m[6])
	}
	for _, url := range address().FindAllString(text, -1) {
		entries = append(entries, "URL="+url)
	}
	found := guess(entries)
	if !IsEnvFile(path) {
		found = slices.DeleteFunc(found, func(value string) bool { return !isRandom(value) })
	}
	return append(found, privateKey().FindAllString(text, -1)...)
}

// FromLine returns what may be the secret that somebody else has found on a line of a text, counting from 1.
func FromLine(text string, number int) []string {
	lines := strings.SplitAfter(text, "\n")
	if number < 1 || number > len(lines) {
		return nil
	}
	if strings.Contains(lines[number-1], "PRIVATE KEY") {
		return privateKey().FindAllString(text, -1)
	}
	candidates := anyToken().FindAllString(lines[number-1], -1)
	return slices.DeleteFunc(candidates, func(value string) bool { return !isRandom(value) })
}
