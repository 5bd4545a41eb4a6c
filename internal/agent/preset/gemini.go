package preset

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"salvage/internal/agent/price"
	"salvage/internal/agent/provider"
	"salvage/internal/machine/proc"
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
	own: func(sh proc.Shell) []string {
		return withCloud(sh, anySet(sh, geminiClouds...), ".gemini", sh.Getenv("GEMINI_CLI_HOME"))
	},
	Args: func(l Launch) []string {
		args := []string{"--output-format", "stream-json", "--skip-trust"}
		if !l.sets("--approval-mode", "--yolo", "-y") {
			args = append(args, "--approval-mode", "yolo")
		}
		return slices.Concat(args, l.Extra, option("--resume", l.Resume))
	},
	Prepare: prepareGemini, obstacle: geminisObstacle, OneProvider: true,
	NewParser: func() Parser { return &geminiParser{pieces: Echoes{}} },
	OnStderr:  readGeminiStderr, StatusOf: geminiStatus,
	ForgetsIfInterrupted: true,
	AnnouncesTools:       true, ReportsTokens: true,
	usage: &usageFormat{
		home: geminiHome,
		glob: func(session string) string {
			return "tmp/*/chats/session-*" + session[:min(len(session), 8)] + ".jsonl"
		},
		read: func(line []byte, t *tally) {
			var message struct {
				ID     string
				Tokens *struct{ Input, Cached, Output, Thoughts, Tool int64 }
			}
			if Decode(line, &message); message.Tokens != nil {
				u := message.Tokens
				input, output := Tokens(u.Input, u.Tool), Tokens(u.Output, u.Thoughts)
				t.add(message.ID, input, output)
				t.kinds = t.kinds.Plus(price.Inclusive(input, Tokens(u.Cached), output))
			}
		},
	},
}

var (
	geminiClouds = []string{"GOOGLE_GENAI_USE_VERTEXAI", "GOOGLE_GENAI_USE_GCA", "GEMINI_CLI_USE_COMPUTE_ADC"}
	geminiRetry  = regexp.MustCompile(`^Attempt \d+ failed`)
	geminiPause  = regexp.MustCompile(`Retrying after (\d+)ms`)
)

func readGeminiStderr(line string, to Events) {
	switch {
	case geminiRetry.MatchString(line):
		var pause float64
		if match := geminiPause.FindStringSubmatch(line); match != nil {
			pause, _ = strconv.ParseFloat(match[1], 64)
		}
		to.Retry(provider.Report{Text: line}, milliseconds(pause))
	case strings.Contains(line, "must specify the GEMINI_API_KEY"):
		to.Fail(provider.Report{Text: "it has no key: GEMINI_API_KEY is not set", Kind: work.FatalFault})
	}
}

// geminiStatus reads an exit code, which is the status modulo 256 or, for a failed login, 41.
func geminiStatus(exitCode int) int {
	if exitCode == 41 {
		return http.StatusUnauthorized
	}
	for _, status := range []int{400, 401, 402, 403, 404, 408, 413, 429, 500, 502, 503, 504, 529} {
		if exitCode == status%256 {
			return status
		}
	}
	return 0
}

func geminiHome(sh proc.Shell) string {
	if home := directory(sh, "GEMINI_CLI_HOME", ""); home != "" {
		return filepath.Join(home, ".gemini")
	}
	return ""
}

type geminiParser struct {
	// pieces are those of the current response: a retry prints them again, and says so nowhere.
	pieces Echoes
	capped bool
}

func (p *geminiParser) Parse(line []byte, to Events) bool {
	var e struct {
		Type, Role, Content, Status, Output, Message, Model string

		Session    string `json:"session_id"`
		ToolID     string `json:"tool_id"`
		ToolName   string `json:"tool_name"`
		Parameters json.RawMessage
		Error      struct{ Type, Message string }
		// Stats cover this run alone. Cached tokens are inside Input, and thoughts only inside Total.
		Stats *struct {
			Total  int64 `json:"total_tokens"`
			Input  int64 `json:"input_tokens"`
			Output int64 `json:"output_tokens"`
			Cached int64
		}
	}
	if !Decode(line, &e) {
		return false
	}
	switch e.Type {
	case "init":
		to.Begin(e.Session)
		to.Sample(e.Model, price.Tokens{})
	case "message":
		if e.Role == "assistant" {
			to.SayPart(e.Content, p.pieces.Repeats(e.Content))
		}
	case "tool_use":
		clear(p.pieces)
		to.StartTool(Call{ID: e.ToolID, Tool: e.ToolName, Input: inputOf(e.Parameters)})
	case "tool_result":
		to.EndTool(e.ToolID, cmp.Or(e.Output, e.Error.Message), e.Status == "error")
	case "error":
		p.capped = p.capped || strings.Contains(e.Message, "Maximum session turns")
		to.Warn(e.Message)
	case "result":
		if e.Stats != nil {
			input, total := Tokens(e.Stats.Input), max(Tokens(e.Stats.Total), Tokens(e.Stats.Input, e.Stats.Output))
			to.Spend(total)
			to.Sample("", price.Inclusive(input, Tokens(e.Stats.Cached), total-input))
		}
		switch {
		case p.capped || e.Error.Type == "FatalTurnLimitedError":
			to.Cap(work.Failed, "it reached its limit of turns")
		case e.Status == "success":
			to.Finish(work.Finished, "")
		default:
			// The advice that follows any 429 speaks of quotas and logins, whatever the cause.
			message, _, _ := strings.Cut(e.Error.Message, "\nPlease wait and try again later")
			to.Fail(provider.Report{Text: message})
		}
	default:
		return false
	}
	return true
}

// The agent's own user runs these scripts, so that no link in its HOME can lead Salvage astray.
const (
	geminiMakeHome = `set -e; dir=${GEMINI_CLI_HOME:-$HOME}/.gemini; mkdir -p "$dir"` + "\n"

	geminiSelectKey = `[ -e "$dir/settings.json" ] ||
		echo '{"security": {"auth": {"selectedType": "gemini-api-key"}}}' > "$dir/settings.json"` + "\n"

	geminiStartup = "salvage-startup.sh"
)

//go:embed gemini_startup.sh
var geminiStartupText string

func prepareGemini(sh proc.Shell) (proc.Shell, string) {
	home, script := geminiHome(sh), ""
	if home == "" {
		return sh, ""
	}
	// It infers the auth type from a key alone, but not beside a base URL. Only a settings file can then name it.
	if anySet(sh, "GEMINI_API_KEY") && anySet(sh, "GOOGLE_GEMINI_BASE_URL") && !anySet(sh, geminiClouds...) {
		script += geminiSelectKey
	}
	// Either variable makes it hide nearly all others from its shell, and no setting gives back DATABASE_URL and the
	// like. So it runs without them, and its shell puts them back and drops the model keys.
	if anySet(sh, "GITHUB_SHA") || sh.Getenv("SURFACE") == "Github" {
		for _, name := range []string{"GITHUB_SHA", "SURFACE", "BASH_ENV"} {
			sh = sh.With("SALVAGE_"+name, sh.Getenv(name)).Without(name)
		}
		sh = sh.With("SALVAGE_WITHHELD", strings.Join(ModelKeys(), " "))
		sh = sh.With("BASH_ENV", filepath.Join(home, geminiStartup))
		script += `cat > "$dir/startup.$$" <<'END'` + "\n" + geminiStartupText + "END\n"
		script += `mv "$dir/startup.$$" "$dir/` + geminiStartup + `"`
	}
	if script == "" {
		return sh, ""
	}
	return sh, geminiMakeHome + script
}
