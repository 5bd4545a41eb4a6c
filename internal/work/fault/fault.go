// Package fault tells the errors that a user can mend from Salvage's own.
package fault

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"salvage/internal/github/api"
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

// ExitCode is the exit code for an error that ended a command.
func ExitCode(err error) int {
	_, refused := errors.AsType[refusal](err)
	answer, fromGitHub := errors.AsType[*api.Error](err)
	if refused || fromGitHub && answer.Status >= http.StatusBadRequest && answer.Status < http.StatusInternalServerError {
		return work.ExitRefused
	}
	return work.ExitFailed
}

// Explain gives an error's text with its remedy.
func Explain(err error) string {
	if remedy := api.Remedy(err); remedy != "" {
		return strings.TrimSuffix(err.Error(), ".") + ". " + remedy
	}
	return err.Error()
}
