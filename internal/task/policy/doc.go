// Package policy decides what happens to one task. It is pure: it runs nothing, and time arrives with the events.
//
// The engine repeats three calls until the task is done:
//
//	action := Next(state)        // what to do, and why
//	event := perform(action)     // the engine's part
//	state = Apply(state, event)  // what is known now
//
// Report then derives the result. Reasons are codes, which package render puts into words.
//
// Each start of the agent is a Run. What it leaves are Candidates: commits that could be published. A repair or a
// review begins with a candidate, and the task falls back to that candidate if nothing green comes of it.
//
// To read on: steps.go has the order of the steps, next.go the order of decisions, choose.go the search for a green
// candidate, judge.go what follows it, parts.go plans, and complete.go the one definition of `completed`.
//
// TaskInput, Action and Event are written to the journal. To rename one of their JSON names, give the journal a new
// format.
package policy
