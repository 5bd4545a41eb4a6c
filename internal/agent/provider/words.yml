# The phrases that providers, agents and their libraries use for each kind of fault.

# These tell the kind of an error that is known to be one.
limited: &limit
  - '(?i)usage.?limits?.?(error|reached|exceeded|hit\b|(has been|was|is) (reached|exceeded))'
  - '(hit|reached|exceeded) (your|the|its) ([\w-]+ ){0,3}usage.limits?'
  - 'you([''’]ve| have) (hit|reached) your ([\w.-]+ ){0,3}limit'
  - '\b(\d+.hour|session|daily|weekly|monthly) limit (reached|exceeded)'
  - 'exhausted your capacity'
dailyquota: &daily '(?i)exhausted your daily quota|quotaId\W+\w*PerDay'
nocredit:
  - &credit
    - '(?i)credit.balance.(is too low|exhausted)|insufficient.(quota|credits?)|out of (extra usage|usage|credits)'
    - '\w*spend(ing)?.(cap|limit)(.(exceeded|reached))?|billing.hard.limit\w*'
  - '(?i)insufficient.(funds|balance)|payment required'
quota: &quota '(?i)quota exceeded|exceeded your current quota'
badkey: &key '(?i)invalid.(x-)?api.key|incorrect api key( provided)?|api key not valid'
toolarge:
  - &size
    - '(?i)(prompt|input) is too long|context.?(window|length|overflow).?(exceeded|error)|request.too.large'
    - 'maximum context length is|exceeds the (context window|maximum (number of tokens|length))'
  - '(?i)context.?window'
refused: &refusal
  - '(?i)content.?(filter|policy|management policy)(ing policy|.?violation)?(error)?'
  - 'safeguards flagged|(was|been) flagged|violate our usage polic(y|ies)'
# A 400 that every task would get, or a quota of nothing, which Google still says to retry in a while.
noaccess:
  - '(?i)\blimit: 0($|[^.\d])|location is not supported'
  - '(invalid|unknown) model|model.not.found|\bmodel\b.{0,60}(does not exist|is not supported)'
  - '(account|organization) (has been|was|is) (disabled|suspended)'
invalid: '(?i)invalid.(request|argument)|bad.?request'
down:
  - '(?i)overloaded|high demand|capacity|unavailable|server.?error|rate.?limit|retry.limit|too many requests'
  - 'stream disconnected|connection|network|fetch failed|timed out|socket|\bECONN|\bENOTFOUND'
nologin:
  - '(?i)api.?key|auth(enticat|oriz)|\boauth|not logged in|environment variable|refresh token'
  - 'upgrade to plus|permission.?denied.?error'
apierror: '(?i)api.?error'

# A path, an address, a test's name or quoted code. What it spells says nothing of the provider.
name:
  - '(?i)`[^`\n]*`|[\w.@~-]*/[\w./@~-]*'
  - '\btest_\w+|\w+_(test|spec)\b|(?-i:\bTest[A-Z_]\w*|\w+Tests?\b)|\w+\(\)'
  - '[\w-]+\.(py|go|[cm]?[jt]sx?|rs|rb|java|kt|php|cs|c|h|cpp|sh|md|txt|json|ya?ml|toml|sql|log)\b'

# A line of bare words is a provider's message if one of these phrases opens it, or follows a word for an error, and
# the sentence does not go on to be about something else.
message:
  - all:
      - '(?i)^\W*(\S+[:\]]\s+\W*)?((claude|ai|the|your|you[''’]re|you|have|api|model|is)\s+)*'
      - &notice
        - [*limit, *credit, *daily, *quota, *key, *size]
        - 'output blocked by content filtering policy|rate.?limit.?(reached|exceeded|error)'
        - 'overloaded(.?error)?|resource.?exhausted|error code: [45]\d\d -.*'
        - 'api.?error\W+([45]\d\d|connection error|request timed out|occurred).*'
        - '(internalserver|authentication|permissiondenied|badrequest)error: [45]\d\d .*'
        - 'when calling the (InvokeModel|Converse)\w* operation|stream disconnected before completion'
        - 'exceeded retry limit, last status|unexpected status [45]\d\d.*'
        - 'not logged in\W+please run|oauth token has expired'
        - '(openai|anthropic|litellm|genai|api_core)\.[\w.]*(error|exhausted|unavailable)|AI_(APICall|Retry)Error'
        - 'api(connection|timeout|status)error|(authentication|invalid_request|api)_error'
      - &ends '($|\s*[^\w\s]|\s+(\d|(for|on|in|at|by|to|as|of|until|please|try|resets?|retry(ing)?)\b))'
  - all:
      - '(?i)(error|exception|fatal|fail|status|\b[45]\d\d\b).*?\b'
      - [*notice, *refusal, 'rate.?limit(ed|s)?|too many requests|sk-salvage-proxy']
      - *ends
  # A status counts by itself only if the line is about nothing else.
  - all:
      - '(?i)^\W*(http ?)?error\W+(http )?'
      - ['401 unauthorized|402 payment required|403 forbidden', '5\d\d (internal server|bad gateway|service un|gateway)']

# A line about tests, code, other services or the agent's deeds, whatever it quotes.
ownwork:
  - '^\W*(FAIL(ED)?(:? …|$)|PASS|ERROR …|not ok |ok |E {3}|…:\d)|^\s*[✓✔✗✘×●]'
  - '(?i)^\W*(add|fix|handl|implement|updat|chang)(ed|es)\b|assert|\bexpected\b'
  - '(^\W*|[,:] +)\d+ (passed|failed)|\btests? (fail|pass)|\(tests?\.'
  - '\bgithub\b|^(gh:|npm |toomanyrequests:)|disk quota|^(\[\S+|commit) [0-9a-f]{7,}\b'
  - '\b(returns|responds|raises|throws|now (return|respond|repl|fail|say|rais|throw|get|retr|show|give|answer))'
  - '^(name|import|key|attribute|reference|syntax)error:|\berror(\[E| TS)\d|cannot find (symbol|name)|undefined:'

# What libraries print after an error: a stack, the rest of its JSON, advice, and their leave.
aftermath:
  - '(?i)^\s|^\W*(at|see|visit|node|litellm)\b|^…|[{}]\W*$'
  - 'retr(y|ie)|try again|giving up|exit|abort|please|quota|limit|provider|more information|request.?id|https?:'
  - '^no (changes|edits|response|reply)\b|^(stopping|(good)?bye)\b'

# A blank line, or one of the counts that a tool prints after its model's last words.
footer:
  - '(?i)^\W*(\w+ )?(tokens?|cost|usage|elapsed|duration|took|time|session|model)(\W*\d|( \w+)?( \(\w+\))?\W?[:=]| used$)'
  - '\d\w? (\w+ )?tokens\b|^[^\pL`~]*$'
