package render

import (
	"fmt"
	"strings"

	"salvage/internal/plan"
	"salvage/internal/work"
)

// waiting says in a sentence which needs a task waits for.
func waiting(s plan.Skip) string {
	needs, draft := strings.Join(s.Needs, " and "), "branch"
	if s.Draft != 0 {
		draft = fmt.Sprintf("draft %d", s.Draft)
	}
	switch s.Reason {
	case plan.NeedUnfinished:
		return fmt.Sprintf("It waits for %s, whose %s is not completed; merge that, or have the agent go on.", needs, draft)
	case plan.NeedRejected:
		return fmt.Sprintf("It waits for %s, whose %s was rejected; change that task's text to run it again, "+
			"or set its status to done.", needs, draft)
	case plan.NeedsApart:
		return fmt.Sprintf("It waits for %s, whose drafts are not one chain; merge one of them.", needs)
	}
	return fmt.Sprintf("It waits for %s to be merged, be done or have a completed draft.", needs)
}

func updateFailed(task work.Task, s plan.Skip) string {
	const stuck = "%s is behind its target, and the task has used max_runs (%d); %s."
	if s.Draft == 0 {
		return fmt.Sprintf(stuck, "Its branch "+task.Branch(), task.Policy.MaxRuns, "raise that, or merge by hand")
	}
	return fmt.Sprintf(stuck, fmt.Sprintf("Its draft %d", s.Draft), task.Policy.MaxRuns, "comment /salvage update on it")
}

func claimed(by work.Pull) string {
	from := ""
	if by.Fork {
		from = ", from a fork,"
	}
	return fmt.Sprintf("The open pull request %d by %s%s says that it closes this issue; "+
		"comment /salvage run on the issue to run it anyway.", by.Number, by.Author, from)
}
