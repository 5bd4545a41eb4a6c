package wiring

import (
	"context"

	"salvage/internal/command"
	"salvage/internal/command/check"
	"salvage/internal/command/merge"
	"salvage/internal/command/report"
	"salvage/internal/command/rescue"
)

// Role returns this job's part in carrying a command out.
func (in Invocation) Role() command.Role {
	switch {
	case in.Options.HandsOff():
		return command.FirstJob
	case in.Options.Publishes():
		return command.PublishingJob
	}
	return command.OnlyJob
}

// TaskRunner returns what takes a task to its verdict in this job.
func (s *Session) TaskRunner() command.Runner {
	if s.Role() == command.PublishingJob {
		return s.Receiver
	}
	return s.Runner
}

// gates returns what gives the verdict on stored work in this job.
func (s *Session) gates() command.Gates {
	switch s.Role() {
	case command.FirstJob:
		return s.Handover
	case command.PublishingJob:
		return s.Receiver
	default:
		return s.verifier
	}
}

// UntilTakenOver returns a context that ends if the post step asks for the run's folder.
func (s *Session) UntilTakenOver(ctx context.Context) (context.Context, context.CancelFunc) {
	return s.folder.UntilTakenOver(ctx)
}

// HandOver completes the handoff of a first job that has ended with a result or a failure. It returns the result with
// that job's exit code.
func (s *Session) HandOver(ctx context.Context, result command.Result, failure error) command.Result {
	if s.Handover != nil {
		result.Code = s.Handover.Close(ctx, result, failure)
	}
	return result
}

// Report returns the command that verifies stored work.
func (s *Session) Report() report.Command {
	return report.Command{Backlog: s.Backlog, Gates: s.gates(), Destination: s.forge, Results: s.Results}
}

// Merge returns the command that merges into a branch of the user's.
func (s *Session) Merge() merge.Command {
	return merge.Command{Backlog: s.Backlog, Gates: s.gates()}
}

// MergePull returns the command that merges a pull request.
func (s *Session) MergePull(announce func(doing string)) merge.PullRequest {
	records := s.Backlog.History
	if s.Role() == command.PublishingJob {
		records = records.Without(s.Links.RunURL)
	}
	return merge.PullRequest{
		Command: s.Merge(), GitHub: s.Client, Rules: s.preflight.Rules, Runner: s.TaskRunner(), Role: s.Role(),
		Records: records, Announce: announce, Retry: s.Timing.Retry,
	}
}

func (s *Session) rescue() rescue.Command {
	return rescue.Command{
		Process: s.Process, Options: s.Options, Backlog: s.Backlog, Git: s.git, Vault: s.Backlog.Vault,
		Workspace: s.Workspace, Preflight: s.preflight, Engine: s.Runner.Engine, Results: s.Results, Clock: s.clock,
	}
}

func (s *Session) check() check.Command {
	return check.Command{
		Options: s.Options, Links: s.Links, Backlog: s.Backlog, Preflight: s.preflight, Workspace: s.Workspace,
		Verifier: s.verifier,
	}
}
