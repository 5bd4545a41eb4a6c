package preset

import (
	"cmp"
	"regexp"

	"salvage/internal/work"
)

var (
	keyRefused = regexp.MustCompile(
		`(?i)\bstatus:? 401\b|\b401 unauthorized|invalid.api.key|incorrect api key|api key not valid`)
	// contextFull is the one refusal by a provider that is about this conversation, and not about every task to come.
	contextFull = regexp.MustCompile(
		`(?i)prompt is too long|context.?(window|length|overflow)|exceeds the maximum number of tokens`)
	providerTrouble = regexp.MustCompile(`(?i)api.?(error|key)|status:? \d{3}|_error\b|auth|quota|billing|credits?\b` +
		`|(rate|usage|retry).limit|high demand|overloaded|capacity|stream disconnected|connection|network` +
		`|fetch failed|environment variable|refresh token`)
)

// failure gives the ending for an agent's closing error. fromProvider is true if the event blames the provider.
func failure(message string, fromProvider bool) (work.Ending, string) {
	if (fromProvider || providerTrouble.MatchString(message)) && !contextFull.MatchString(message) {
		return work.ProviderError, "the provider failed: " + cmp.Or(message, "no reason given")
	}
	return work.Failed, "it reported an error: " + cmp.Or(message, "no reason given")
}
