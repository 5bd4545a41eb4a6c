package agent

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"salvage/internal/agent/preset"
	"salvage/internal/machine/proc"
	"salvage/internal/text/logs"
	"salvage/internal/work"
)

var claude, gemini = preset.Named("claude"), preset.Named("gemini")

func quietStream(p *preset.Preset) *stream {
	job := Job{Console: logs.NewConsole(io.Discard, nil, logs.Options{}), Boundary: func() {}}
	return newStream(p, cliDriver{preset: p}.parser(), nil, job, charge{})
}

// read reads a whole stream in writes of the given size.
func read(p *preset.Preset, data []byte, size int) work.AgentRun {
	s := quietStream(p)
	for piece := range slices.Chunk(data, size) {
		_, _ = s.stdout.Write(piece)
	}
	_ = s.close()
	return (&watcher{stream: s, preset: s.activity.preset}).account(settle(s, proc.Exit{}, ending{}))
}

func fuzz(f *testing.F, p *preset.Preset) {
	fixture, err := os.ReadFile("testdata/" + p.Name + ".jsonl")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(fixture, uint8(7))
	for line := range bytes.Lines(fixture) {
		f.Add(line, uint8(1))
		f.Add(line[:len(line)/2], uint8(3))
		f.Add(bytes.ReplaceAll(line, []byte("00"), []byte("999999999999999")), uint8(3))
		f.Add(bytes.ReplaceAll(line, []byte(`":`), []byte(`":null,"x":`)), uint8(3))
	}
	f.Add([]byte("plain\r\xff\x00\n{\"type\":[\"\\ud800\"]}\n"), uint8(0))
	f.Fuzz(func(t *testing.T, data []byte, size uint8) {
		run := read(p, data, int(size)+1)
		if run.Ending == "" || !utf8.ValidString(run.FinalMessage+run.Detail) ||
			valueOf(run.Usage.Tokens) < 0 || valueOf(run.Usage.CostUSD) < 0 {
			t.Errorf("%+v, %s", run, usage(run.Usage))
		}
		if (run.Fault != nil) != (run.Ending == work.ProviderError || run.Rejected()) {
			t.Errorf("%s with the fault %v", run.Ending, run.Fault)
		}
		if _, err := json.Marshal(run); err != nil {
			t.Error(err)
		}
	})
}

func FuzzClaude(f *testing.F)   { fuzz(f, claude) }
func FuzzCodex(f *testing.F)    { fuzz(f, preset.Named("codex")) }
func FuzzGemini(f *testing.F)   { fuzz(f, gemini) }
func FuzzOpencode(f *testing.F) { fuzz(f, preset.Named("opencode")) }

func TestALostEventLeavesNoCallOpen(t *testing.T) {
	s := quietStream(gemini)
	send := func(text string) { _, _ = io.WriteString(s.stdout, text+"\n") }
	send(`{"type":"tool_use","tool_id":"t1"}`)
	send(`{"type":"tool_result","tool_id":"t1","output":{` + strings.Repeat(`"a":1,`, 1<<20) + `"a":1}}`)
	if len(s.activity.open) != 1 {
		t.Errorf("%d calls are open", len(s.activity.open))
	}
	if send(`{"type":"message","role":"assistant","content":"Next."}`); len(s.activity.open) != 0 {
		t.Error("the call is open after the model went on")
	}
}

func BenchmarkStream(b *testing.B) {
	events, err := os.ReadFile("testdata/claude.jsonl")
	if err != nil {
		b.Fatal(err)
	}
	for name, c := range map[string]struct {
		preset     *preset.Preset
		head, unit string
	}{
		"command":     {preset.Command, "", "y\n"},
		"huge-event":  {claude, `{"type":"user","text":"`, "some text "},
		"plain-lines": {claude, "", "a line of some other program's output\n"},
		"events":      {claude, "", string(events)},
	} {
		b.Run(name, func(b *testing.B) {
			s, block := quietStream(c.preset), []byte(strings.Repeat(c.unit, 64<<10/len(c.unit)))
			_, _ = io.WriteString(s.stdout, c.head)
			b.SetBytes(int64(len(block)))
			for b.Loop() {
				_, _ = s.stdout.Write(block)
			}
		})
	}
}
