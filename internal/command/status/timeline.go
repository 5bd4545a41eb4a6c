package status

import (
	"os"
	"time"

	"salvage/internal/task/policy"
	"salvage/internal/text/render"
	"salvage/internal/work"
)

// timeline has a row for each span, and one for an agent that has not ended.
func timeline(events []policy.Event, live bool) []render.TimedStep {
	steps := []render.TimedStep{}
	var started *policy.Event
	for _, e := range events {
		switch e.Kind {
		case policy.AgentStarted:
			started = &e
		case policy.AgentEnded:
			started = nil
		}
		for _, span := range e.Spans {
			step := timed(span)
			switch {
			case span.Kind == work.SpanAgent && e.Run != nil:
				step.Result, step.Usage = string(e.Run.Ending), &e.Run.Usage
			case span.Kind == work.SpanGates && e.Evidence != nil:
				step.Result = string(e.Evidence.Verdict)
			}
			steps = append(steps, step)
		}
	}
	if started == nil {
		return steps
	}
	span := work.Span{Kind: work.SpanAgent, Label: string(started.Action.Step), Start: started.Time, End: time.Now()}
	if !live {
		span.End = events[len(events)-1].Time
	}
	step := timed(span)
	step.Usage = &work.Usage{}
	return append(steps, step)
}

func timed(span work.Span) render.TimedStep {
	seconds := span.End.Sub(span.Start).Round(time.Millisecond).Seconds()
	return render.TimedStep{Kind: span.Kind, Label: span.Label, Start: span.Start, Seconds: seconds}
}

func readLogs(files []string, whole bool) (logs []render.Log) {
	for _, file := range files {
		info, err := os.Stat(file)
		if err != nil {
			continue
		}
		log := render.Log{Path: file, Bytes: info.Size()}
		if whole {
			text, _ := os.ReadFile(file) // it has just been seen
			log.Text = string(text)
		}
		logs = append(logs, log)
	}
	return logs
}
