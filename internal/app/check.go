package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"salvage/internal/work"
)

// Level is how much a finding matters.
type Level string

// The levels. Only a fault makes the check fail.
const (
	Fine   Level = "ok"
	Advice Level = "note"
	Fault  Level = "fail"
)

// Finding is one result of a check. The text of a fault includes its remedy.
type Finding struct {
	Level   Level  `json:"level"`
	Subject string `json:"subject"`
	Text    string `json:"text"`
}

// Findings is the result of a check.
type Findings []Finding

// Code is the exit code.
func (f Findings) Code() int {
	if slices.ContainsFunc(f, func(finding Finding) bool { return finding.Level == Fault }) {
		return work.ExitRefused
	}
	return work.ExitOK
}

// String gives a line for each finding.
func (f Findings) String() string {
	var text strings.Builder
	for _, finding := range f {
		fmt.Fprintf(&text, "%-4s  %s: %s\n", finding.Level, finding.Subject, strings.ReplaceAll(finding.Text, "\n", "\n      "))
	}
	return text.String()
}

func (f *Findings) note(level Level, subject, format string, args ...any) {
	if finding := (Finding{level, subject, fmt.Sprintf(format, args...)}); !slices.Contains(*f, finding) {
		*f = append(*f, finding)
	}
}

// result notes a fault or, if there is none, that all is fine.
func (f *Findings) result(subject string, err error, format string, args ...any) bool {
	if err != nil {
		f.note(Fault, subject, "%s", Explain(err))
	} else {
		f.note(Fine, subject, format, args...)
	}
	return err == nil
}

// Check looks for all that would stop a run or waste it. It runs setup and the gates on the base, starts no agent,
// and changes nothing on GitHub.
func Check(ctx context.Context, setting Setting) Findings {
	var f Findings
	contradictions := setting.Options.Contradictions()
	for _, problem := range contradictions {
		f.note(map[bool]Level{true: Fault, false: Advice}[problem.Fatal], "limits", "%s %s", problem.What, problem.Remedy)
	}
	if len(contradictions) == 0 {
		f.note(Fine, "limits", "none contradicts another")
	}
	s, err := Open(ctx, setting)
	if err != nil {
		f.result("git", err, "")
		return f
	}
	defer s.Close(ctx)
	home, err := s.Home(ctx)
	hasBase := f.result("git", err, "work starts from %.7s of %s", home.Commit, home.Branch)
	tasks := s.checkOffers(ctx, &f)
	for _, task := range tasks {
		if err := s.checkAgent(task); err == nil && !s.agent.Installed(s.Environ) {
			f.note(Fine, "agent", "%s has its key, and will be installed from npm", s.Options.Agent)
		} else {
			f.result("agent", err, "%s is ready", s.Options.Agent)
		}
	}
	if hasBase {
		s.checkToken(ctx, &f, home)
		s.checkGates(ctx, &f, tasks, home)
	}
	for i := range f {
		f[i].Text = s.Secrets.String(f[i].Text)
	}
	return f
}

// checkOffers gives the tasks to check. Without any, it gives one that has only the options.
func (s *Session) checkOffers(ctx context.Context, f *Findings) []work.Task {
	tasks := []work.Task{s.Options.PromptTask("")}
	if err := s.checkTasks(); err != nil {
		f.note(Advice, "tasks", "%v", err)
		return tasks
	}
	offers, _, err := s.plan(ctx, false)
	due := slices.DeleteFunc(slices.Clone(offers), func(o offer) bool { return o.notDue != "" })
	if f.result("tasks", err, "%d read, %d due", len(offers), len(due)) && len(offers) > 0 {
		tasks = nil
		for _, next := range offers {
			tasks = append(tasks, next.task)
		}
	}
	return tasks
}

func (s *Session) checkToken(ctx context.Context, f *Findings, home Home) {
	if s.Forge == nil {
		f.note(Fine, "publishing", "work goes to the local repository; to check a token, add --repo OWNER/NAME")
		return
	}
	failures := append([]error{s.checkPush(ctx, home.Commit)}, s.Forge.Probe(ctx, home.Branch)...)
	for _, err := range failures {
		if err != nil {
			f.result("token", err, "")
		}
	}
	if errors.Join(failures...) == nil {
		f.note(Fine, "token", "it may push, and GitHub refused none of the requests for pull requests, issues and statuses")
	}
}

// checkGates runs each set of gates on the base, once.
func (s *Session) checkGates(ctx context.Context, f *Findings, tasks []work.Task, home Home) {
	seen := map[string]bool{}
	for _, task := range tasks {
		if key := work.Hash(task.Gates...); seen[key] {
			continue
		} else if seen[key] = true; len(task.Gates) == 0 {
			f.note(Advice, "gates", "%s has none, so its work can never be green; set %s", task.Name, s.Options.Spell("verify"))
			continue
		}
		evidence, err := s.Judge(ctx, task, home.Commit, home.Commit)
		switch {
		case err != nil:
			f.result("gates", err, "")
		case evidence.Verdict == work.Void:
			f.note(Fault, "gates", "while they ran, %s, which voids every verdict; make them leave tracked files alone", evidence.Detail)
		case len(evidence.Gates) == 0:
			f.note(Fault, "setup", "%s; mend %s", evidence.Detail, s.Options.Spell("setup"))
		}
		for _, gate := range evidence.Gates {
			f.gate(gate, task, s.Options.Spell)
		}
	}
}

func (f *Findings) gate(gate work.GateRun, task work.Task, spell func(string) string) {
	command := "`" + strings.Join(strings.Fields(gate.Command), " ") + "`"
	switch {
	case gate.Status == work.GatePassed:
		f.note(Fine, "gates", "%s passes on the base, in %.1fs", command, gate.Seconds)
	case gate.NeverStarted():
		f.note(Fault, "gates", "%s cannot start (exit code %d); install what it needs with %s or %s", command, gate.ExitCode, spell("setup"), spell("packages"))
	case gate.Status == work.GateTimedOut:
		f.note(Fault, "gates", "%s timed out on the base; raise %s", command, spell("verify_timeout"))
	case task.Policy.BaseCheck == work.BaseGreen:
		f.note(Fault, "gates", "%s fails on the base (exit code %d); mend it, or set %s to report", command, gate.ExitCode, spell("base_check"))
	default:
		f.note(Advice, "gates", "%s fails on the base (exit code %d), so a task is green only if its work mends that", command, gate.ExitCode)
	}
}
