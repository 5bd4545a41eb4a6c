package redact

import (
	"net/url"
	"regexp"
	"strings"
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
