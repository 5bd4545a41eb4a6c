// Package app wires the parts together into Salvage's use cases: run, rescue, report, list, check and the post step.
package app

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"salvage/internal/config"
	"salvage/internal/forge"
	"salvage/internal/journal"
	"salvage/internal/logs"
	"salvage/internal/redact"
	"salvage/internal/work"
	"salvage/internal/workflow"
)

// Host is the process that Salvage runs in.
type Host struct {
	Environ []string
	// Dir is the directory to find the repository from.
	Dir     string
	Console *logs.Console
	// Secrets is the set that Console masks.
	Secrets *redact.Secrets
	// Verdicts shows each task's verdict, if that is not to go to Console.
	Verdicts *logs.Console
	// Observe, if set, hears of each journal entry once it is written.
	Observe func(journal.Entry)
}

// Getenv reads a variable of the host's environment.
func (h Host) Getenv(name string) string {
	for _, pair := range slices.Backward(h.Environ) {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return ""
}

// Setting is what a use case is asked to do, and where.
type Setting struct {
	Host
	Options config.Options
	// Runner is nil when Salvage was started from the command line.
	Runner *workflow.Context
}

// Refusal is an error that the user can mend, found before any agent ran. Its text names the value and the remedy.
type Refusal struct{ error }

func (r Refusal) Unwrap() error { return r.error }

// Refuse makes a Refusal.
func Refuse(format string, args ...any) error { return Refusal{fmt.Errorf(format, args...)} }

// refusal marks an error, if there is one, as the user's to mend.
func refusal(err error) error {
	if err == nil {
		return nil
	}
	return Refusal{err}
}

// ExitCode is the exit code for an error that ended a use case.
func ExitCode(err error) int {
	_, refused := errors.AsType[Refusal](err)
	answer, fromGitHub := errors.AsType[*forge.Error](err)
	if refused || fromGitHub && answer.Status >= http.StatusBadRequest && answer.Status < http.StatusInternalServerError {
		return work.ExitRefused
	}
	return work.ExitFailed
}

// Fail shows an error that ended a use case, and gives its exit code.
func (h Host) Fail(err error) int {
	h.Console.Error("%s", Explain(err))
	return ExitCode(err)
}

// Explain gives an error's text with its remedy.
func Explain(err error) string {
	if remedy := forge.Remedy(err); remedy != "" {
		return strings.TrimSuffix(err.Error(), ".") + ". " + remedy
	}
	return err.Error()
}
