package agent

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"salvage/internal/guard"
	"salvage/internal/proc"
	"salvage/internal/work"
)

// gemini is Google's Gemini CLI.
var gemini = &preset{
	name: "gemini", npm: "@google/gemini-cli", version: "0.72.0",
	keys: []string{"GEMINI_API_KEY"},
	signedIn: func(sh proc.Shell, _ []string) bool {
		return anySet(sh, geminiClouds...) || mentions(geminiHome(sh), "oauth_creds.json", "{") ||
			mentions(geminiHome(sh), ".env", "GEMINI_API_KEY", "GOOGLE_") ||
			mentions(geminiHome(sh), "settings.json", "oauth-personal", "vertex-ai", "compute-default-credentials")
	},
	args: func(l launch) []string {
		args := []string{"--output-format", "stream-json", "--skip-trust"}
		if !l.sets("--approval-mode", "--yolo", "-y") {
			args = append(args, "--approval-mode", "yolo")
		}
		return slices.Concat(args, l.extra, option("--resume", l.resume))
	},
	prepare: func(sh proc.Shell) (proc.Shell, string) {
		// It infers the auth type from a key alone, but not beside a base URL. Only a settings file can then name it,
		// and the agent's own user writes that, so that no link in its HOME can lead Salvage astray.
		if !anySet(sh, "GEMINI_API_KEY") || !anySet(sh, "GOOGLE_GEMINI_BASE_URL") || anySet(sh, geminiClouds...) || geminiHome(sh) == "" {
			return sh, ""
		}
		return sh, `dir=${GEMINI_CLI_HOME:-$HOME}/.gemini; [ -e "$dir/settings.json" ] ||
			{ mkdir -p "$dir" && echo '{"security": {"auth": {"selectedType": "gemini-api-key"}}}' > "$dir/settings.json"; }`
	},
	newParser: func(counted) parser { return geminiParser{echoes{}} },
	onStderr: func(line string, a *activity) {
		// The log has this line already, as it has all of stderr.
		if geminiRetry.MatchString(line) {
			if a.lastRetry = a.brief(line); keyRefused.MatchString(line) {
				a.refused(line)
			}
		}
		if !a.recognised && strings.Contains(line, "must specify the GEMINI_API_KEY") {
			a.final = guard.Decision{Ending: work.ProviderError, Detail: "it has no key: GEMINI_API_KEY is not set"}
		}
	},
	exitCodes:      map[int]work.Ending{41: work.ProviderError},
	announcesTools: true, reportsTokens: true,
	ledger: &ledgerFormat{
		home: geminiHome,
		glob: func(session string) string {
			return "tmp/*/chats/session-*" + session[:min(len(session), 8)] + ".jsonl"
		},
		read: func(line []byte, t *tally) {
			var message struct {
				ID     string
				Tokens *struct{ Input, Output, Thoughts, Tool int64 }
			}
			if decode(line, &message); message.Tokens != nil {
				u := message.Tokens
				t.add(message.ID, tokens(u.Input, u.Tool), tokens(u.Output, u.Thoughts))
			}
		},
	},
}

var (
	geminiClouds = []string{"GOOGLE_GENAI_USE_VERTEXAI", "GOOGLE_GENAI_USE_GCA", "GEMINI_CLI_USE_COMPUTE_ADC"}
	geminiRetry  = regexp.MustCompile(`^Attempt \d+ failed`)
)

func geminiHome(sh proc.Shell) string {
	if home := directory(sh, "GEMINI_CLI_HOME", ""); home != "" {
		return filepath.Join(home, ".gemini")
	}
	return ""
}

// geminiParser remembers the pieces of the current response: a retry prints them again, and says so nowhere.
type geminiParser struct{ pieces echoes }

func (p geminiParser) parse(line []byte, a *activity) bool {
	var e struct {
		Type, Role, Content, Status, Output, Message string

		Session    string `json:"session_id"`
		ToolID     string `json:"tool_id"`
		ToolName   string `json:"tool_name"`
		Parameters json.RawMessage
		Error      struct{ Message string }
		// Stats cover this run alone. Cached tokens are inside Input, and thoughts only inside Total.
		Stats *struct {
			Total  int64 `json:"total_tokens"`
			Input  int64 `json:"input_tokens"`
			Output int64 `json:"output_tokens"`
		}
	}
	if !decode(line, &e) {
		return false
	}
	switch e.Type {
	case "init":
		a.begin(e.Session)
	case "message":
		switch {
		case e.Role != "assistant":
		case !p.pieces.repeats(e.Content):
			a.sayPart(e.Content)
		default:
			// It is still part of the message: words do come twice.
			a.muted = true
			a.sayPart(e.Content)
		}
	case "tool_use":
		clear(p.pieces)
		a.startTool(toolCall{id: e.ToolID, tool: e.ToolName, input: inputOf(e.Parameters)})
	case "tool_result":
		a.endTool(e.ToolID, cmp.Or(e.Output, e.Error.Message), e.Status == "error")
	case "error":
		a.retry(e.Message)
	case "result":
		if e.Stats != nil {
			a.spend(max(tokens(e.Stats.Total), tokens(e.Stats.Input, e.Stats.Output)))
		}
		if e.Status == "success" {
			a.finish(work.Finished, "")
		} else {
			a.finish(failure(e.Error.Message, false))
		}
	default:
		return false
	}
	return true
}
