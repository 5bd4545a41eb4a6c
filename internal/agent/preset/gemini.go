package preset

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"salvage/internal/proc"
	"salvage/internal/work"
)

// gemini is Google's Gemini CLI.
var gemini = &Preset{
	Name: "gemini", NPM: "@google/gemini-cli", Version: "0.72.0",
	Keys: []string{"GEMINI_API_KEY"},
	signedIn: func(sh proc.Shell, _ []string) bool {
		return anySet(sh, geminiClouds...) || mentions(geminiHome(sh), "oauth_creds.json", "{") ||
			mentions(geminiHome(sh), ".env", "GEMINI_API_KEY", "GOOGLE_") ||
			mentions(geminiHome(sh), "settings.json", "oauth-personal", "vertex-ai", "compute-default-credentials")
	},
	Args: func(l Launch) []string {
		args := []string{"--output-format", "stream-json", "--skip-trust"}
		if !l.sets("--approval-mode", "--yolo", "-y") {
			args = append(args, "--approval-mode", "yolo")
		}
		return slices.Concat(args, l.Extra, option("--resume", l.Resume))
	},
	Prepare: func(sh proc.Shell) (proc.Shell, string) {
		// It infers the auth type from a key alone, but not beside a base URL. Only a settings file can then name it,
		// and the agent's own user writes that, so that no link in its HOME can lead Salvage astray.
		gateway := anySet(sh, "GEMINI_API_KEY") && anySet(sh, "GOOGLE_GEMINI_BASE_URL")
		if !gateway || anySet(sh, geminiClouds...) || geminiHome(sh) == "" {
			return sh, ""
		}
		return sh, `dir=${GEMINI_CLI_HOME:-$HOME}/.gemini; [ -e "$dir/settings.json" ] ||
			{ mkdir -p "$dir" && echo '{"security": {"auth": {"selectedType": "gemini-api-key"}}}' > "$dir/settings.json"; }`
	},
	NewParser: func(Totals) Parser { return geminiParser{echoes{}} },
	OnStderr: func(line string, to Events) {
		switch {
		case geminiRetry.MatchString(line):
			if to.Retry(line); keyRefused.MatchString(line) {
				to.Refused(line)
			}
		case strings.Contains(line, "must specify the GEMINI_API_KEY"):
			to.Finish(work.ProviderError, "it has no key: GEMINI_API_KEY is not set")
		}
	},
	ExitCodes:      map[int]work.Ending{41: work.ProviderError},
	AnnouncesTools: true, ReportsTokens: true,
	usage: &usageFormat{
		home: geminiHome,
		glob: func(session string) string {
			return "tmp/*/chats/session-*" + session[:min(len(session), 8)] + ".jsonl"
		},
		read: func(line []byte, t *tally) {
			var message struct {
				ID     string
				Tokens *struct{ Input, Output, Thoughts, Tool int64 }
			}
			if Decode(line, &message); message.Tokens != nil {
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

func (p geminiParser) Parse(line []byte, to Events) bool {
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
	if !Decode(line, &e) {
		return false
	}
	switch e.Type {
	case "init":
		to.Begin(e.Session)
	case "message":
		if e.Role == "assistant" {
			to.SayPart(e.Content, p.pieces.repeats(e.Content))
		}
	case "tool_use":
		clear(p.pieces)
		to.StartTool(Call{ID: e.ToolID, Tool: e.ToolName, Input: inputOf(e.Parameters)})
	case "tool_result":
		to.EndTool(e.ToolID, cmp.Or(e.Output, e.Error.Message), e.Status == "error")
	case "error":
		to.Retry(e.Message)
	case "result":
		if e.Stats != nil {
			to.Spend(max(tokens(e.Stats.Total), tokens(e.Stats.Input, e.Stats.Output)))
		}
		if e.Status == "success" {
			to.Finish(work.Finished, "")
		} else {
			to.Finish(failure(e.Error.Message, false))
		}
	default:
		return false
	}
	return true
}
