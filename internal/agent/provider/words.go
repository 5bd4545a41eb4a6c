package provider

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// pattern is compiled when it is first used. Every keeper is this program too, and needs none of them.
type pattern func() *regexp.Regexp

// words returns a pattern that ignores letter case.
func words(expression string) pattern {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("(?i)" + expression) })
}

// The phrases that providers, agents and their libraries use for each kind of fault.
const (
	limitWords = `usage.?limits?.?(error|reached|exceeded|hit\b|(has been|was|is) (reached|exceeded))` +
		`|(hit|reached|exceeded) (your|the|its) ([\w-]+ ){0,3}usage.limits?` +
		`|you(['’]ve| have) (hit|reached) your ([\w.-]+ ){0,3}limit` +
		`|\b(\d+.hour|session|daily|weekly|monthly) limit (reached|exceeded)|exhausted your capacity`
	creditWords = `credit.balance.(is too low|exhausted)|insufficient.(quota|credits?)` +
		`|out of (extra usage|usage|credits)|\w*spend(ing)?.(cap|limit)(.(exceeded|reached))?|billing.hard.limit\w*`
	dailyWords  = `exhausted your daily quota|quotaId\W+\w*PerDay`
	quotaWords  = `quota exceeded|exceeded your current quota`
	badKeyWords = `invalid.(x-)?api.key|incorrect api key( provided)?|api key not valid`
	sizeWords   = `(prompt|input) is too long|context.?(window|length|overflow).?(exceeded|error)` +
		`|maximum context length is|exceeds the (context window|maximum (number of tokens|length))|request.too.large`
	refusalWords = `content.?(filter|policy|management policy)(ing policy|.?violation)?(error)?|safeguards flagged` +
		`|(was|been) flagged|violate our usage polic(y|ies)`
)

// These tell the kind of an error that is known to be one.
var (
	limited, dailyQuota    = words(limitWords), words(dailyWords)
	noCredit               = words(creditWords + `|insufficient.(funds|balance)|payment required`)
	quota, badKey, refused = words(quotaWords), words(badKeyWords), words(refusalWords)
	tooLarge               = words(sizeWords + `|context.?window`)

	// noAccess is a 400 that every task would get, or a quota of nothing, which Google still says to retry in a while.
	noAccess = words(`\blimit: 0($|[^.\d])|(invalid|unknown) model|model.not.found|location is not supported` +
		`|\bmodel\b.{0,60}(does not exist|is not supported)|(account|organization) (has been|was|is) (disabled|suspended)`)
	invalid = words(`invalid.(request|argument)|bad.?request`)
	down    = words(`overloaded|high demand|capacity|unavailable|server.?error|rate.?limit|retry.limit|too many requests` +
		`|stream disconnected|connection|network|fetch failed|timed out|socket|\bECONN|\bENOTFOUND`)
	noLogin = words(`api.?key|auth(enticat|oriz)|\boauth|not logged in|environment variable|refresh token` +
		`|upgrade to plus|permission.?denied.?error`)
	apiError     = words(`api.?error`)
	statusInText = words(`\b(?:status|error|http|code)["':\s(]{0,3}([45]\d\d)\b|\b([45]\d\d) (?:unauthorized|too many)`)

	// name is a path, an address, a test's name or quoted code. What it spells says nothing of the provider.
	name = words("`[^`\n]*`" + `|[\w.@~-]*/[\w./@~-]*|\btest_\w+|\w+_(test|spec)\b|(?-i:\bTest[A-Z_]\w*)` +
		`|[\w-]+\.(py|go|[cm]?[jt]sx?|rs|rb|java|kt|php|cs|c|h|cpp|sh|md|txt|json|ya?ml|toml|sql|log)\b`)
)

func withoutNames(text string) string { return name().ReplaceAllString(text, "…") }

// A line of bare words is a provider's message if one of these phrases opens it, or follows a word for an error, and
// the sentence does not go on to be about something else.
const (
	noticeWords = limitWords + `|` + creditWords + `|` + dailyWords + `|` + quotaWords + `|` + badKeyWords + `|` +
		sizeWords + `|output blocked by content filtering policy|rate.?limit.?(reached|exceeded|error)` +
		`|overloaded(.?error)?|resource.?exhausted|api.?error\W+[45]\d\d.*|error code: [45]\d\d -` +
		`|(openai|anthropic|litellm|genai|api_core)\.[\w.]*(error|exhausted|unavailable)|AI_(APICall|Retry)Error` +
		`|api(connection|timeout|status)error|(authentication|invalid_request|api)_error`
	afterErrorWords = refusalWords + `|rate.?limit(ed|s)?|too many requests|sk-salvage-proxy`

	opening    = `^\W*(\S+[:\]]\s+\W*)?((claude|ai|the|your|you['’]re|you|have|api|model|is)\s+)*`
	afterError = `(error|exception|fatal|fail|status|\b[45]\d\d\b).*?\b`
	phraseEnds = `($|\s*[^\w\s]|\s+(\d|(for|on|in|at|by|to|as|of|until|please|try|resets?|retry(ing)?)\b))`
)

var (
	message = words(opening + `(` + noticeWords + `)` + phraseEnds +
		`|` + afterError + `(` + noticeWords + `|` + afterErrorWords + `)` + phraseEnds)

	// ownWork is a line about tests, code, other services or the agent's deeds, whatever it quotes.
	ownWork = words(`(?-i)^\W*(FAIL(ED)?(:? …|$)|PASS|ERROR …|not ok |ok |E {3}|…:\d)|^\s*[✓✔✗✘×●]` +
		`|(?i:^\W*(add|fix|handl|implement|updat|chang)(ed|es)\b|assert|\bexpected\b` +
		`|(^\W*|[,:] +)\d+ (passed|failed)|\bgithub\b|^gh:|disk quota)`)
	// aftermath is what libraries print after an error: a stack, the rest of its JSON, advice, and their leave.
	aftermath = words(`^\s|^\W*(at|see|visit|node|litellm)\b|^…|[{}]\W*$|retr(y|ie)|try again|giving up|exit|abort` +
		`|please|quota|limit|provider|more information|request.?id|https?:`)
	footer = words(`^\W*(\w+ )?(tokens?|cost|usage|elapsed|duration|took|time|session|model)` +
		`(\W*\d|( \w+)?( \(\w+\))?\W?[:=]| used$)|\d\w? (\w+ )?tokens\b|^[^\pL` + "`~" + `]*$`)
)

// IsFooter reports whether a line is blank, or one of the counts that a tool prints after its model's last words.
func IsFooter(line string) bool { return footer().MatchString(line) && !strings.Contains(line, "?") }

// IsMessage reports whether a text ends in a provider's message.
func IsMessage(text string) bool { return lastMessage(text) != "" }

// lastMessage returns the provider's message that a text ends in, with what follows it, or "". A message that the agent
// went on after was not what ended it.
func lastMessage(text string) string {
	const mostLines, longestLine = 40, 2000
	lines := strings.Split(text, "\n")
	lines = lines[max(0, len(lines)-mostLines):]
	for i, line := range slices.Backward(lines) {
		line = withoutNames(line[:min(len(line), longestLine)])
		switch {
		case ownWork().MatchString(line):
			return ""
		case message().MatchString(line):
			return strings.TrimSpace(strings.Join(lines[i:], "\n"))
		case !aftermath().MatchString(line) && !IsFooter(line):
			return ""
		}
	}
	return ""
}
