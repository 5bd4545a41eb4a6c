package preset

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"salvage/internal/agent/price"
	"salvage/internal/agent/provider"
	"salvage/internal/machine/proc"
	"salvage/internal/work"
)

// codex is OpenAI's Codex CLI.
var codex = &Preset{
	Name: "codex", NPM: "@openai/codex", Version: "0.177.3",
	Keys: codexKeys,
	signedIn: func(sh proc.Shell, args []string) bool {
		return Launch{Extra: args}.sets("--oss") || strings.Contains(strings.Join(args, " "), "model_provider") ||
			mentions(codexHome(sh), "auth.json", "{") ||
			mentions(codexHome(sh), "config.toml", "model_provider", "cli_auth_credentials_store")
	},
	own: func(sh proc.Shell) []string { return []string{".codex", sh.Getenv("CODEX_HOME")} },
	Args: func(l Launch) []string {
		args := []string{"exec", "--json"}
		if !l.sets("--skip-git-repo-check") {
			args = append(args, "--skip-git-repo-check")
		}
		if !l.sets("--sandbox", "-s", "--full-auto", "--yolo", "--dangerously-bypass-approvals-and-sandbox") {
			args = append(args, "--dangerously-bypass-approvals-and-sandbox")
		}
		return slices.Concat(args, l.Extra, option("resume", l.Resume))
	},
	Prepare: func(sh proc.Shell) (proc.Shell, string) {
		// Its built-in provider sends no key at all when only the usual variable is set.
		if !anySet(sh, "CODEX_API_KEY") && anySet(sh, "OPENAI_API_KEY") {
			sh = sh.With("CODEX_API_KEY", sh.Getenv("OPENAI_API_KEY"))
		}
		return sh, ""
	},
	obstacle: codexsObstacle, OneProvider: true,
	Aim: func(sh proc.Shell) (proc.Shell, []string) {
		address := strconv.Quote(sh.Getenv("OPENAI_BASE_URL"))
		return sh, []string{"-c", "openai_base_url=" + address}
	},
	NewParser:      func() Parser { return codexParser{} },
	AnnouncesTools: true, ReportsTokens: true,
	usage: &usageFormat{
		home: codexHome,
		glob: func(thread string) string { return "sessions/*/*/*/rollout-*" + thread + ".jsonl" },
		read: func(line []byte, t *tally) {
			var record struct {
				Payload struct {
					Thread *codexUsage `json:"thread_token_usage"`
					Info   struct {
						Total *codexUsage `json:"total_token_usage"`
					}
				}
			}
			Decode(line, &record)
			// Both are running totals. The second is older, and lags by the tool that is running.
			for _, u := range []*codexUsage{record.Payload.Thread, record.Payload.Info.Total} {
				if u != nil {
					t.add("thread", Tokens(u.Input), Tokens(u.Output))
					t.kinds = u.kinds()
				}
			}
		},
	},
}

var codexKeys = []string{"OPENAI_API_KEY", "CODEX_API_KEY", "CODEX_ACCESS_TOKEN"}

func codexHome(sh proc.Shell) string { return directory(sh, "CODEX_HOME", ".codex") }

// codexUsage has cached tokens inside Input, and reasoning inside Output.
type codexUsage struct {
	Input  int64 `json:"input_tokens"`
	Cached int64 `json:"cached_input_tokens"`
	Output int64 `json:"output_tokens"`
}

func (u codexUsage) kinds() price.Tokens {
	return price.Inclusive(Tokens(u.Input), Tokens(u.Cached), Tokens(u.Output))
}

type codexParser struct{}

type codexItem struct {
	ID, Type, Status, Text, Message string
	Command, Server, Tool, Query    string
	Output                          string `json:"aggregated_output"`
	Arguments, Changes, Result      json.RawMessage
}

func (codexParser) Parse(line []byte, to Events) bool {
	var e struct {
		Type, Message string
		Thread        string `json:"thread_id"`
		Item          codexItem
		Usage         *codexUsage
		Error         struct{ Message string }
	}
	if !Decode(line, &e) {
		return false
	}
	switch e.Type {
	case "thread.started":
		to.Begin(e.Thread)
	case "turn.started":
		to.NextTurn()
	case "item.started", "item.updated", "item.completed":
		e.Item.report(e.Type == "item.completed", to)
	case "error": // Not the end: it retries, and says turn.failed when it gives up.
		to.Retry(provider.Report{Text: e.Message}, 0)
	case "turn.completed":
		if e.Usage != nil {
			to.Spend(Tokens(e.Usage.Input, e.Usage.Output) - to.Earlier().Tokens)
			to.Sample("", e.Usage.kinds())
		}
		to.Finish(work.Finished, "")
	case "turn.failed":
		to.Fail(provider.Report{Text: e.Error.Message})
	default:
		return false
	}
	return true
}

func (item codexItem) report(completed bool, to Events) {
	call := Call{ID: item.ID, Tool: item.Type}
	switch item.Type {
	case "error": // A mere warning.
		to.Warn(item.Message)
		return
	case "command_execution":
		call.Tool, call.Input = "shell", item.Command
	case "file_change":
		call.Input = string(item.Changes)
	case "mcp_tool_call":
		call.Tool, call.Input = item.Server+"."+item.Tool, inputOf(item.Arguments)
	case "web_search":
		call.Input = item.Query
	case "collab_tool_call":
		call.Input, call.Delegates = item.Tool, true
	default: // Messages, reasoning and plans. A plan stays open for the whole turn, but is no tool.
		if to.Working(); completed && item.Type == "agent_message" {
			to.Say(item.Text)
		}
		return
	}
	if to.StartTool(call); completed {
		to.EndTool(item.ID, item.Output+textOf(item.Result), item.Status == "failed")
	}
}
