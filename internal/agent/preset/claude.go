package agent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	"salvage/internal/proc"
)

// claude is Claude Code.
var claude = &preset{
	name: "claude", npm: "@anthropic-ai/claude-code", version: "2.1.358",
	keys: []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_FOUNDRY_API_KEY"},
	signedIn: func(sh proc.Shell, args []string) bool {
		dir := directory(sh, "CLAUDE_CONFIG_DIR", ".claude")
		return anySet(sh, "CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY") ||
			launch{extra: args}.sets("--settings") || mentions(dir, ".credentials.json", "{") ||
			mentions(dir, "settings.json", "apiKeyHelper", "ANTHROPIC_", "CLAUDE_CODE_USE_") ||
			mentions(directory(sh, "CLAUDE_CONFIG_DIR", ""), ".claude.json", "oauthAccount", "primaryApiKey")
	},
	args: func(l launch) []string {
		// Without partial messages a long answer is silence until it ends.
		args := []string{"-p", "--output-format", "stream-json", "--verbose", "--include-partial-messages"}
		switch {
		case l.sets("--permission-mode", "--dangerously-skip-permissions"):
		case l.asRoot: // It refuses the flag below.
			args = append(args, "--allowedTools", "Bash,Edit,Write,Read,NotebookEdit,WebFetch,WebSearch", "--permission-mode", "dontAsk")
		default:
			args = append(args, "--dangerously-skip-permissions")
		}
		return slices.Concat(args, l.extra, option("--resume", l.resume), option("--max-budget-usd", l.budgetUSD))
	},
	newParser:      func(earlier counted) parser { return &claudeParser{earlier: earlier, pieces: echoes{}} },
	announcesTools: true, reportsTokens: true, cost: costAtEnd,
}

type claudeParser struct {
	earlier counted
	// settled is the tokens up to the last result, and live those of the messages since.
	settled int64
	live    tally
	// message is the id of the message that is streaming.
	message string
	pieces  echoes
	retried bool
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
	}

	Attempt     int
	ErrorStatus int `json:"error_status"`
	Error       string
	Content     string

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

func (p *claudeParser) parse(line []byte, a *activity) bool {
	var e claudeEvent
	if !decode(line, &e) {
		return false
	}
	switch e.Type {
	case "system":
		return p.system(&e, a)
	case "stream_event":
		p.partial(&e, a)
	case "assistant":
		p.assistant(&e.Message, a)
	case "user":
		for _, block := range e.Message.Content[:] {
			if block.Type == "tool_result" {
				a.endTool(block.ToolUseID, textOf(block.Content), block.IsError)
			}
		}
	case "result":
		a.begin(e.Session)
		p.result(&e, a)
	case "tool_progress", "rate_limit_event": // A timer sends these, whether or not the tool is getting anywhere.
	default:
		return false
	}
	return true
}

func (p *claudeParser) system(e *claudeEvent, a *activity) bool {
	switch e.Subtype {
	case "init":
		a.begin(e.Session)
		// A second init begins another turn, after a background task has ended.
		if !a.finalAt.IsZero() {
			a.working()
		}
	case "api_retry":
		p.retried = true
		notice := fmt.Sprintf("attempt %d failed: %s", e.Attempt, e.Error)
		if e.ErrorStatus != 0 {
			notice += fmt.Sprintf(" (HTTP %d)", e.ErrorStatus)
		}
		if a.retry(notice); e.ErrorStatus == http.StatusUnauthorized || e.Error == "authentication_failed" {
			a.refused(notice)
		}
	case "model_fallback":
		a.retry(e.Content)
	case "background_tasks_changed":
		var tasks []toolCall
		for _, task := range e.Tasks[:] {
			if task.ID != "" {
				tasks = append(tasks, toolCall{id: task.ID, tool: "background task", input: task.Description})
			}
		}
		a.setBackground(tasks)
	case "status", "task_started", "task_updated", "task_notification":
	default:
		return false
	}
	return true
}

// partial reads the model's own stream. Only new content is progress: a retry opens a message again, and a server
// that has hung may still send pings.
func (p *claudeParser) partial(e *claudeEvent, a *activity) {
	switch e.Event.Type {
	case "message_start":
		p.message = e.Event.Message.ID
		p.count(p.message, e.Event.Message.Usage, a)
	case "message_delta":
		p.count(cmp.Or(e.MessageID, p.message), &e.Event.Usage, a)
	case "content_block_delta":
		if echo := p.pieces.repeats(string(e.Event.Delta)); !echo || !p.retried {
			a.working()
		}
	}
}

func (p *claudeParser) assistant(m *claudeMessage, a *activity) {
	if m.Model == "<synthetic>" { // The CLI's own words about an error, which the result repeats.
		return
	}
	a.working()
	clear(p.pieces)
	p.retried = false
	p.count(m.ID, m.Usage, a)
	for _, block := range m.Content[:] {
		switch block.Type {
		case "text":
			a.say(block.Text)
		case "tool_use":
			delegates := block.Name == "Task" || block.Name == "Agent"
			a.startTool(toolCall{id: block.ID, tool: block.Name, input: inputOf(block.Input), delegates: delegates})
		}
	}
}
