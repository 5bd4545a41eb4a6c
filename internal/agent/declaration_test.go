package agent

import (
	"strings"
	"testing"
	"time"

	"salvage/internal/text/logs"
	"salvage/internal/work"
)

const instruction = "When the whole task is done, end your message with this line:\n\nSALVAGE: done\n\n" +
	"If you cannot go on, end it with:\n\nSALVAGE: blocked and then your reason"

func TestDeclarations(t *testing.T) {
	done := declaration{kind: work.DeclaredDone, rest: "Fixed."}
	blocked := func(why string) declaration { return declaration{work.DeclaredBlocked, why, "Stuck."} }
	for message, want := range map[string]declaration{
		"Fixed.\nSALVAGE: done":                    done,
		"Fixed.\r\n\r\nSALVAGE: done\r\n\r\n \r\n": done,
		"Fixed.\n  salvage:Done.":                  done,
		"Fixed.\n`SALVAGE: done`":                  done,
		"Fixed.\n**SALVAGE: done**.":               done,
		"Fixed.\n**SALVAGE:** done ✅":              done,
		"Fixed.\nSALVAGE: done\n\nTokens: 12k sent, 300 received.\nTotal cost: $0.04": done,
		"Fixed.\nSALVAGE: done\n---\ntokens used\n12,345":                             done,
		"Stuck.\nSALVAGE: blocked Which?\nInput tokens: 900\nOutput tokens: 50":       blocked("Which?"),
		"Stuck.\nSALVAGE: blocked Which?\n\nSALVAGE: done": {
			work.DeclaredBlocked, "Which?", "Stuck.\n\nSALVAGE: done",
		},
		"SALVAGE: blocked no key\n\nI did half of it.": {
			work.DeclaredBlocked, "no key", "I did half of it.",
		},
		"end of code\n```\nSALVAGE: blocked no key": {
			work.DeclaredBlocked, "no key", "end of code\n```",
		},
		"```\nSALVAGE: blocked an example\n```\nSALVAGE: done": {
			kind: work.DeclaredDone, rest: "```\nSALVAGE: blocked an example\n```",
		},
		"SALVAGE: done": {kind: work.DeclaredDone},
		"Stuck.\nSALVAGE: blocked Which database?":  blocked("Which database?"),
		"Stuck.\nSALVAGE: blocked: no key.":         blocked("no key."),
		"Stuck.\nSALVAGE: blocked — no key":         blocked("no key"),
		"Stuck.\nSALVAGE: blocked - no key":         blocked("no key"),
		"Stuck.\n**SALVAGE: blocked** no key":       blocked("no key"),
		"Stuck.\n**SALVAGE: blocked:** no key":      blocked("no key"),
		"Stuck.\n**`SALVAGE: blocked no key`**":     blocked("no key"),
		"Stuck.\nSALVAGE: blocked `a` lacks `b`":    blocked("`a` lacks `b`"),
		"Stuck.\nSALVAGE: blocked":                  blocked(""),
		"Stuck.\nSALVAGE: blocked\n\nNo key.":       blocked("No key."),
		"Stuck.\nSALVAGE: blocked no key,\nno URL":  blocked("no key,\nno URL"),
		"Stuck.\nSALVAGE: blocked pick\n\n- a\n- b": blocked("pick\n\n- a\n- b"),
	} {
		if got := readDeclaration(logs.Plain(nil, message), instruction); got != want {
			t.Errorf("%q: %+v, want %+v", message, got, want)
		}
	}
}

func TestMentionsAreNoDeclarations(t *testing.T) {
	for _, message := range []string{
		"", "done", "SALVAGE: doneness", "SALVAGE: done?", "SALVAGE: done with the first part",
		"I will end with SALVAGE: done",
		"SALVAGE: done\nNow for the second part.",
		"> SALVAGE: done",
		"`SALVAGE: blocked` is what I would write if I were stuck.",
		"I will not end with this line:\n```text\nSALVAGE: done\n```\n",
		"I will not end with this line:\n\n    SALVAGE: done",
		"I will not end with this line:\n`SALVAGE: done`",
		"You asked for:\n\"SALVAGE: done\"",
		"~~~\nSALVAGE: done\n~~~",
		"> SALVAGE: blocked Which one?\n\nThat was answered.",
		"The page now says:\n````md\n```\nSALVAGE: blocked no key\n```\n````",
		"The lines are:\nSALVAGE: done\nSALVAGE: blocked <why>",
		instruction,
		"You said: When the whole task is done, end your message with this line:\nSALVAGE: done",
	} {
		if got := readDeclaration(message, instruction); got != (declaration{rest: message}) {
			t.Errorf("%q: %+v", message, got)
		}
	}
}

func TestTheClosingMessageDeclares(t *testing.T) {
	t.Parallel()
	const (
		long  = `long=$(printf 'word %.0s' {1..9000}); `
		piece = `piece() { echo '{"type":"message","role":"assistant","content":"'"$1"'"}'; }; `
	)
	for _, c := range []struct {
		agent, script string
		want          work.Declaration
		question      string
	}{
		{"command", `printf 'Fixed.\r\nSALVAGE: done\r\n\n'`, work.DeclaredDone, ""},
		{"command", `echo "SALVAGE: blocked is $KEY right?"; exit 1`, work.DeclaredBlocked, "is *** right?"},
		{"command", `cat`, "", ""},
		{"claude", `init; say 'SALVAGE: done'; call t1 make; reply t1 ok; exit 1`, "", ""},
		{"claude", long + `init; say "$long\nSALVAGE: done"`, work.DeclaredDone, ""},
		{"codex", `sed 's/All done./Fixed.\\nSALVAGE: done/' $FIXTURES/codex.jsonl`, work.DeclaredDone, ""},
		{"opencode", `sed 's/All done./SALVAGE: blocked why/' $FIXTURES/opencode.jsonl`, work.DeclaredBlocked, "why"},
		{"gemini", long + piece + `for p in "$long" "$long" '\nSALV' 'AGE: done'; do piece "$p"; done
			tail -1 $FIXTURES/gemini.jsonl`, work.DeclaredDone, ""},
		{"claude", `init; say "SALVAGE: blocked $(printf 'x%.0s' {1..3000})"`,
			work.DeclaredBlocked, strings.Repeat("x", questionLength) + "…"},
	} {
		r := newRig(t)
		r.Limits.Stall, r.Prompt = time.Minute, instruction
		run := r.script(c.agent, c.script)
		if run.Declared != c.want || run.Question != c.question ||
			c.want != "" && strings.Contains(run.FinalMessage, "SALVAGE") {
			t.Errorf("%s: %s: %.300v", c.agent, c.script, run)
		}
	}
}
