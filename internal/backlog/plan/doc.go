// Package plan decides about a run as a whole. It is pure: package backlog reads the facts, and its reasons are codes.
//
// For each task, in this order:
//
//	status.go    What its records and pull requests say: is there a draft, and is there work that is in none?
//	due.go       Whether a sweep takes it up
//	points.go    Which of its feedback no agent has answered, and what the next is told
//	tend.go      Whether a sweep goes on with its open draft, and why those rounds end
//	sequence.go  When, among the other tasks
//	place.go     What it stands on: the base branch, or the draft of a task that it needs
//	route.go     Which commit it starts from, and where its work goes
//	intent.go    Whether the agent is to work on it, or it only has to be updated or verified again
//	totals.go    Whether the sweep goes on after it, and the exit code
//
// Drafts can be stacked. A task that needs another starts from that one's draft, its parent, and targets that branch:
//
//	main---A           the draft of task a, which targets main
//	        \
//	         B         the draft of task b, which needs a and targets salvage/a
//
// Once the parent is merged, the child is restacked: it is retargeted at main, and main is merged into it.
package plan
