package acp

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"salvage/internal/agent/preset"
)

// recorder lists the events that are progress.
type recorder struct {
	preset.Events
	seen []string
}

func (r *recorder) add(format string, args ...any) {
	r.seen = append(r.seen, fmt.Sprintf(format, args...))
}
func (r *recorder) Working()                 { r.add("working") }
func (r *recorder) Say(string)               { r.add("next message") }
func (r *recorder) StartTool(c preset.Call)  { r.add("start %s: %s", c.Tool, c.Input) }
func (r *recorder) ReviseTool(c preset.Call) { r.add("revise %s: %s", c.Tool, c.Input) }
func (r *recorder) Pay(usd float64)          { r.add("pay %g", usd) }
func (r *recorder) Earlier() preset.Totals   { return preset.Totals{} }

func (r *recorder) EndTool(id, result string, failed bool) { r.add("end %s %q %t", id, result, failed) }

func (r *recorder) SayPart(text string, echo bool) {
	if !echo {
		r.add("say %s", text)
	}
}

// progressOf reads updates, each given as its kind and its other members.
func progressOf(lines ...string) []string {
	reader, events := New(Turn{}).updates, &recorder{}
	for _, line := range lines {
		kind, members, _ := strings.Cut(line, " ")
		raw, u := []byte(`{`+members+`}`), update{SessionUpdate: kind}
		preset.Decode(raw, &u)
		reader.read(&u, raw, events)
	}
	return events.seen
}

func chunk(text string) string {
	quoted, _ := json.Marshal(text)
	return messageChunk + ` "content":{"text":` + string(quoted) + `}`
}

func TestUpdates(t *testing.T) {
	const (
		begun   = `tool_call "toolCallId":"t","title":"Run it","kind":"execute"`
		revised = `tool_call_update "toolCallId":"t",`
	)
	for want, lines := range map[string][]string{
		`start execute: Run it; revise execute: make; revise execute: make; end t "{\"exit\":2}" true`: {
			begun, revised + `"rawInput":{"command":"make"},"content":[{"content":{"text":"so far"}}]`,
			revised + `"title":null,"_meta":{"elapsed":30}`, revised + `"status":"failed","rawOutput":{"exit":2}`,
		},
		`start edit: a.go [{"line":3}]; end t "a.go new" false`: {
			`tool_call "toolCallId":"t","title":"a.go","kind":"edit","locations":[{"line":3}],"rawInput":{},` +
				`"status":"completed","content":[{"type":"diff","path":"a.go","newText":"new"}]`,
		},
		`start execute: Run it`:             {begun, begun},
		`start Read: x {"command":["cat"]}`: {`tool_call "name":"Read","kind":7,"title":"x","rawInput":{"command":["cat"]}`},
		`working`:                           {revised + `"status":"completed"`},
		`next message; say a; say b; next message; say c`: {
			chunk("a") + `,"messageId":"1"`, chunk("b") + `,"messageId":"1"`, chunk("c") + `,"messageId":"2"`,
		},
		`working; working`: {`plan "entries":[1]`, `novel "x":1`},
		`pay 2`: {
			`usage_update "cost":{"amount":9,"currency":"EUR"}`, `usage_update "cost":{"amount":2,"currency":"USD"}`,
			`usage_update "used":5`, chunk(""), `session_info_update "title":"x"`, `keep_alive "n":1`, ` "x":1`,
		},
	} {
		if got := strings.Join(progressOf(lines...), "; "); got != want {
			t.Errorf("%q\ngives %s\n want %s", lines, got, want)
		}
	}
}

func TestNewTextIsProgressHoweverItIsCutAndARetrysIsNot(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var text []byte
		for i := range rapid.IntRange(4, 30).Draw(t, "sentences") {
			text = fmt.Appendf(text, "This is sentence %d of the answer. ", i)
		}
		var response []string
		for piece := range slices.Chunk(text, rapid.IntRange(1, 50).Draw(t, "size")) {
			response = append(response, chunk(string(piece)))
		}
		progress := func(times int) int { return len(progressOf(slices.Repeat(response, times)...)) }
		if progress(1) != len(response) || progress(3) != progress(2) {
			t.Fatalf("of %d pieces, %d are progress, then %d and %d", len(response), progress(1), progress(2), progress(3))
		}
	})
}
