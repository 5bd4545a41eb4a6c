// Package command holds what Salvage's commands share. Each command is a package below it, with a struct of just what
// it needs and a method that reads as its steps. The action, the bot and the command line all call those.
//
//	run        `run` and `continue`: tasks through the engine; and the post step, which finishes a killed run
//	preflight  What a run checks before it pays an agent
//	check      That preflight, with nothing after it
//	rescue     Work that another tool left, through the engine
//	publish    Work that another job left, through the engine
//	report     Stored work, verified again
//	merge      Stored work, combined with a branch, verified and landed
//	status     `list`, `status`, `show` and `clean`
//	setup      `init` and `demo`
package command

import (
	"context"

	"salvage/internal/backlog/plan"
	"salvage/internal/task/verify"
	"salvage/internal/work"
)

// Runner takes a task to its verdict. In the job that publishes, it delivers what the job before made of the task.
type Runner interface {
	Run(ctx context.Context, r plan.Request) (work.Report, error)
}

// Gates give the verdict on stored work. In the job that publishes, that is the verdict which the job before found.
type Gates interface {
	VerifyStored(ctx context.Context, s verify.Stored) (work.Evidence, error)
}

// Role is the part that a job has in carrying a command out.
type Role int

// The roles.
const (
	// OnlyJob does it all.
	OnlyJob Role = iota
	// FirstJob runs the agent and the gates, and writes nothing to GitHub.
	FirstJob
	// PublishingJob does all else.
	PublishingJob
)
