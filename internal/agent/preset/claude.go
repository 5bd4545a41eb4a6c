package preset

import (
	"cmp"
	"encoding/json"
	"slices"

	"salvage/internal/agent/proxy"
	"salvage/internal/machine/proc"
)

// claude is Claude Code.
var claude = &Preset{
	Name: "claude", NPM: "@anthropic-ai/claude-code", Version: "2.1.358",
	Keys: claudeKeys,
	signedIn: func(sh proc.Shell, args []string) bool {
		dir := directory(sh, "CLAUDE_CONFIG_DIR", ".claude")
		return anySet(sh, claudeClouds...) ||
			Launch{Extra: args}.sets("--settings") || mentions(dir, ".credentials.json", "{") ||
			mentions(dir, "settings.json", "apiKeyHelper", "ANTHROPIC_", "CLAUDE_CODE_USE_") ||
			mentions(directory(sh, "CLAUDE_CONFIG_DIR", ""), ".claude.json", "oauthAccount", "primaryApiKey")
	},
	own: func(sh proc.Shell) []string {
		return withCloud(sh, anySet(sh, claudeClouds...), ".claude", ".claude.json", sh.Getenv("CLAUDE_CONFIG_DIR"))
	},
	Args: func(l Launch) []string {
		// Without partial messages a long answer is silence until it ends.
		args := []string{"-p", "--output-format", "stream-json", "--verbose", "--include-partial-messages"}
		switch {
		case l.sets("--permission-mode", "--dangerously-skip-permissions"):
		case l.AsRoot: // It refuses the flag below.
			const tools = "Bash,Edit,Write,Read,NotebookEdit,WebFetch,WebSearch"
			args = append(args, "--allowedTools", tools, "--permission-mode", "dontAsk")
		default:
			args = append(args, "--dangerously-skip-permissions")
		}
		return slices.Concat(args, l.Extra, option("--resume", l.Resume), option("--max-budget-usd", l.BudgetUSD))
	},
	obstacle: claudesObstacle, OneProvider: true,
	NewParser:      func() Parser { return &claudeParser{pieces: Echoes{}} },
	AnnouncesTools: true, ReportsTokens: true, Cost: CostAtEnd,
}

var (
	claudeKeys = slices.Concat(proxy.Anthropic.Keys, claudeOtherKeys)
	// claudeOtherKeys are those of a subscription and of the clouds, which the proxy does not take.
	claudeOtherKeys = []string{
		"CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_FOUNDRY_API_KEY", "ANTHROPIC_FOUNDRY_AUTH_TOKEN", "ANTHROPIC_AWS_API_KEY",
	}
	// claudeClouds select a login that needs no key.
	claudeClouds = []string{
		"CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY", "CLAUDE_CODE_USE_MANTLE",
		"CLAUDE_CODE_USE_ANTHROPIC_AWS", "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD", "CLAUDE_CODE_USE_GATEWAY",
		"ANTHROPIC_FEDERATION_RULE_ID",
	}
)

type claudeParser struct {
	// settled is the tokens up to the last result, and live those of the messages since.
	settled int64
	live    tally
	// message is the id of the message that is streaming, and said the last whole text.
	message, said string
	pieces        Echoes
	retried       bool
	// model is that of the last message.
	model string
	// answered is true once the model has given a message. trouble is what was said of the provider since the last.
	answered bool
	trouble  claudeTrouble
}

type claudeEvent struct {
	Type, Subtype string
	Session       string `json:"session_id"`
	MessageID     string `json:"api_message_id"`
	Message       claudeMessage
	Event         struct {
		Type    string
		Message struct {
			ID    string
			Usage *claudeUsage
		}
		Delta json.RawMessage
		Usage claudeUsage
	}
	Tasks [32]struct {
		ID          string `json:"task_id"`
		Description string
		Ambient     bool
	}

	Content string

	claudeNotice
	claudeResult
}

type claudeMessage struct {
	ID, Model string
	Usage     *claudeUsage
	// An array, unlike a slice, bounds what a hostile line can allocate. Real events have one block each.
	Content [32]struct {
		Type, Text, ID, Name string
		Input, Content       json.RawMessage
		ToolUseID            string `json:"tool_use_id"`
		IsError              bool   `json:"is_error"`
	}
}

func (p *claudeParser) Parse(line []byte, to Events) bool {
	var e claudeEvent
	if !Decode(line, &e) {
		return false
	}
	switch e.Type {
	case "system":
		return p.system(&e, to)
	case "stream_event":
		p.partial(&e, to)
	case "assistant":
		p.assistant(&e, to)
	case "user":
		for _, block := range e.Message.Content[:] {
			if block.Type == "tool_result" {
				to.EndTool(block.ToolUseID, textOf(block.Content), block.IsError)
			}
		}
	case "result":
		to.Begin(e.Session)
		p.result(&e, to)
	case "rate_limit_event":
		p.trouble.rateLimit(e.claudeNotice)
	case "tool_progress": // A timer sends this, whether or not the tool is getting anywhere.
	default:
		return false
	}
	return true
}

func (p *claudeParser) system(e *claudeEvent, to Events) bool {
	switch e.Subtype {
	case "init":
		to.Begin(e.Session)
		// A second init begins another turn, after a background task has ended.
		to.NextTurn()
	case "api_retry":
		p.retried = true
		to.Retry(e.retry())
	case "model_fallback":
		to.Warn(e.Content)
	case "background_tasks_changed":
		var tasks []Call
		for _, task := range e.Tasks[:] {
			if task.ID != "" && !task.Ambient {
				tasks = append(tasks, Call{ID: task.ID, Tool: "background task", Input: task.Description})
			}
		}
		to.SetBackground(tasks)
	case "status", "task_started", "task_updated", "task_notification":
	default:
		return false
	}
	return true
}

// partial reads the model's own stream. Only new content is progress: a retry opens a message again, and a server
// that has hung may still send pings.
func (p *claudeParser) partial(e *claudeEvent, to Events) {
	switch e.Event.Type {
	case "message_start":
		p.message = e.Event.Message.ID
		p.count(p.message, e.Event.Message.Usage, to)
	case "message_delta":
		p.count(cmp.Or(e.MessageID, p.message), &e.Event.Usage, to)
	case "content_block_delta":
		if echo := p.pieces.Repeats(string(e.Event.Delta)); !echo || !p.retried {
			to.Working()
		}
	}
}

func (p *claudeParser) assistant(e *claudeEvent, to Events) {
	m := &e.Message
	if m.Model == "<synthetic>" { // The CLI's own words about an error, which the result repeats.
		p.trouble.ownWords, p.trouble.name = true, e.Error
		return
	}
	to.Working()
	clear(p.pieces)
	p.retried, p.answered, p.trouble = false, true, claudeTrouble{}
	p.model = m.Model
	p.count(m.ID, m.Usage, to)
	for _, block := range m.Content[:] {
		switch block.Type {
		case "text":
			p.said = block.Text
			to.Say(block.Text)
		case "tool_use":
			delegates := block.Name == "Task" || block.Name == "Agent"
			to.StartTool(Call{ID: block.ID, Tool: block.Name, Input: inputOf(block.Input), Delegates: delegates})
		}
	}
}
