package preset

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"salvage/internal/agent/provider"
	"salvage/internal/machine/proc"
	"salvage/internal/work"
)

// opencodeSettings is the variable that holds settings, above those of every file.
const opencodeSettings = "OPENCODE_CONFIG_CONTENT"

// opencode works with many providers, and so with any provider's key.
var opencode = &Preset{
	Name: "opencode", NPM: "opencode-ai", Version: "1.19.5",
	Keys: providerKeys,
	signedIn: func(sh proc.Shell, _ []string) bool {
		return anySet(sh, opencodeClouds...) || anySet(sh, "OPENCODE_AUTH_CONTENT") ||
			slices.ContainsFunc(sh.Env, func(entry string) bool {
				name, value, _ := strings.Cut(entry, "=")
				return strings.HasSuffix(name, "_API_KEY") && value != ""
			}) ||
			mentions(opencodeFolder(sh, "XDG_DATA_HOME", ".local/share"), "auth.json", "{") ||
			opencodeSets(sh, "provider")
	},
	own: func(sh proc.Shell) []string {
		cloud := !anySet(sh, providerKeys...) && anySet(sh, opencodeClouds...)
		return withCloud(sh, cloud, ".config/opencode", ".local/share/opencode", ".local/state/opencode", ".opencode",
			sh.Getenv("OPENCODE_CONFIG"), sh.Getenv("OPENCODE_CONFIG_DIR"))
	},
	Args: func(l Launch) []string {
		return slices.Concat([]string{"run", "--format", "json"}, l.Extra, option("--session", l.Resume))
	},
	Prepare: func(sh proc.Shell) (proc.Shell, string) {
		// Nobody is there to answer a question. Settings that are not plain JSON are left as they are.
		if anySet(sh, "OPENCODE_PERMISSION") || opencodeSets(sh, "permission") || !json.Valid(opencodeContent(sh)) {
			return sh, ""
		}
		return sh.With(opencodeSettings, string(withMember(opencodeContent(sh), "allow", "permission"))), ""
	},
	obstacle: opencodesObstacle, Aim: aimOpencode,
	NewParser:     func() Parser { return &opencodeParser{} },
	subAgents:     opencodeLog,
	ReportsTokens: true, Cost: CostLive,
}

var opencodeClouds = []string{
	"AWS_ACCESS_KEY_ID", "AWS_PROFILE", "AWS_WEB_IDENTITY_TOKEN_FILE", "GOOGLE_APPLICATION_CREDENTIALS",
}

// opencodeFolder returns its own folder in a shared one. In the sandbox, that is a link to the user's.
func opencodeFolder(sh proc.Shell, variable, underHome string) string {
	if shared := directory(sh, variable, underHome); shared != "" {
		return filepath.Join(shared, "opencode")
	}
	return ""
}

// opencodeSets reports whether any of the user's settings has this key.
func opencodeSets(sh proc.Shell, key string) bool {
	key = `"` + key + `"`
	if dir, name := filepath.Split(sh.Getenv("OPENCODE_CONFIG")); mentions(dir, name, key) {
		return true
	}
	for _, place := range [][2]string{
		{sh.Dir, "."}, {sh.Dir, ".opencode"},
		{opencodeFolder(sh, "XDG_CONFIG_HOME", ".config"), "."}, {sh.Getenv("OPENCODE_CONFIG_DIR"), "."},
	} {
		dir, name := place[0], filepath.Join(place[1], "opencode.json")
		if mentions(dir, name, key) || mentions(dir, name+"c", key) {
			return true
		}
	}
	return strings.Contains(sh.Getenv(opencodeSettings), key)
}

type opencodeParser struct {
	// inStep is true from a step's start to its finish. A second start in that time is a retry.
	inStep bool
	// lastStep is the id of the last step that was counted.
	lastStep string
	tokens   int64
	cost     float64
}

type opencodePart struct {
	ID, Text, Tool, CallID, Reason string
	State                          struct {
		Status, Output, Error string
		Input                 json.RawMessage
		Metadata              struct{ Exit int }
		Time                  struct{ Start, End int64 }
	}
	Cost   *float64
	Tokens *struct {
		Total, Input, Output, Reasoning int64
		Cache                           struct{ Read, Write int64 }
	}
}

type opencodeError struct {
	Name string
	Data struct {
		Message, ResponseBody string
		StatusCode            int
		ResponseHeaders       struct {
			RetryAfter string `json:"retry-after"`
		}
	}
}

func (e opencodeError) report() provider.Report {
	report := provider.Report{
		Text: e.Name + ": " + e.Data.Message, Body: e.Data.ResponseBody,
		Status: e.Data.StatusCode, FromProvider: e.Name == "APIError",
		Resets: provider.RetryAfter(e.Data.ResponseHeaders.RetryAfter, time.Now()),
	}
	if e.Name == "ProviderAuthError" {
		report.Kind = work.FatalFault
	}
	return report
}

func (p *opencodeParser) Parse(line []byte, to Events) bool {
	var e struct {
		Type, SessionID string
		Part            opencodePart
		Error           opencodeError
	}
	if !Decode(line, &e) {
		return false
	}
	switch e.Type {
	case "step_start":
		if p.inStep {
			to.Retry(provider.Report{Text: "the model's response began again"}, 0)
		} else {
			to.Working()
		}
		p.inStep = true
	case "text":
		to.Say(e.Part.Text)
	case "reasoning":
		to.Working()
	case "tool_use": // It comes when the tool has ended; nothing marks the start.
		state := e.Part.State
		began := time.Now().Add(-time.Duration(max(0, state.Time.End-state.Time.Start)) * time.Millisecond)
		to.StartTool(Call{ID: e.Part.CallID, Tool: e.Part.Tool, Input: inputOf(state.Input), Began: began})
		to.EndTool(e.Part.CallID, state.Output+state.Error, state.Status == "error" || state.Metadata.Exit != 0)
	case "step_finish":
		p.finishStep(e.Part, to)
	case "error":
		to.Fail(e.Error.report())
	default:
		return false
	}
	to.Begin(e.SessionID)
	return true
}

func (p *opencodeParser) finishStep(step opencodePart, to Events) {
	if !p.inStep && step.ID != "" && step.ID == p.lastStep {
		return
	}
	p.inStep, p.lastStep = false, step.ID
	to.Working()
	if u := step.Tokens; u != nil {
		p.tokens += cmp.Or(Tokens(u.Total), Tokens(u.Input, u.Output, u.Reasoning, u.Cache.Read, u.Cache.Write))
		to.Spend(p.tokens)
	}
	if step.Cost != nil {
		p.cost += max(0, *step.Cost)
		to.Pay(p.cost)
	}
	// It has no final event: a step that asks for no tool is the last.
	switch step.Reason {
	case "stop":
		to.Finish(work.Finished, "")
	case "length", "content-filter":
		to.Fail(provider.Report{Text: "the model's answer was cut off: " + step.Reason, Kind: work.ConversationFault})
	}
}
