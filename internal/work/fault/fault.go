// Package fault tells the errors that a user can mend from Salvage's own.
package fault

import (
	"errors"
	"fmt"
	"strings"

	"salvage/internal/work"
)

type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// Refuse makes an error that the user can mend, found before any agent ran. Its text names the value and the remedy.
func Refuse(format string, args ...any) error { return refusal{fmt.Errorf(format, args...)} }

// Refusal marks an error, if there is one, as the user's to mend.
func Refusal(err error) error {
	if err == nil {
		return nil
	}
	return refusal{err}
}

// Answer is an error that a server gave, such as GitHub's.
type Answer interface {
	error
	// IsRefusal reports whether the request itself was at fault, which the user can mend.
	IsRefusal() bool
	// Advice returns a sentence that names what mends the error, or "".
	Advice() string
}

// ExitCode returns the exit code for an error that ended a command.
func ExitCode(err error) int {
	_, refused := errors.AsType[refusal](err)
	if answer, ok := errors.AsType[Answer](err); refused || ok && answer.IsRefusal() {
		return work.ExitRefused
	}
	return work.ExitFailed
}

// Remedy returns the advice of the Answer in an error's chain, or "".
func Remedy(err error) string {
	if answer, ok := errors.AsType[Answer](err); ok {
		return answer.Advice()
	}
	return ""
}

// Explain returns an error's text with its remedy.
func Explain(err error) string {
	if remedy := Remedy(err); remedy != "" {
		return strings.TrimSuffix(err.Error(), ".") + ". " + remedy
	}
	return err.Error()
}
