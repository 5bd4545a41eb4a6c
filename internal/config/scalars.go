package config

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"salvage/internal/work"
)

// setter parses an option's text, which is trimmed and not empty, and stores and returns the value.
// Its error names the text and the remedy.
type setter func(o *Options, text string) (any, error)

func into[T any](parse func(string) (T, error), field func(*Options) *T) setter {
	return func(o *Options, text string) (any, error) {
		value, err := parse(text)
		if err == nil {
			*field(o) = value
		}
		return value, err
	}
}

// refuse quotes a bad value, cut short if need be, before what is wrong with it.
func refuse(text, format string, args ...any) error {
	return fmt.Errorf("%q %s", shorten(text, 80), fmt.Sprintf(format, args...))
}

func anyText(text string) (string, error) { return text, nil }

func oneLine(text string) (string, error) {
	if strings.Contains(text, "\n") {
		return "", refuse(text, "has more than one line; give one value")
	}
	return text, nil
}

func oneOf[T ~string](choices ...T) func(string) (T, error) {
	return func(text string) (T, error) {
		names := make([]string, len(choices))
		for i, choice := range choices {
			if sameWord(text, string(choice)) {
				return choice, nil
			}
			names[i] = string(choice)
		}
		last := len(names) - 1
		return "", refuse(text, "is not one of the choices; write %s or %s", strings.Join(names[:last], ", "), names[last])
	}
}

func boolean(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, refuse(text, "is neither true nor false; write one of those")
}

// switched sets an option that takes auto beside true and false. It gives those two as booleans, since that is how
// they stand in the hashes of tasks.
func switched(set func(*Options, work.Switch)) setter {
	return func(o *Options, text string) (any, error) {
		if strings.EqualFold(text, string(work.Auto)) {
			set(o, work.Auto)
			return string(work.Auto), nil
		}
		on, err := boolean(text)
		if err != nil {
			return nil, refuse(text, "is not one of the choices; write auto, true or false")
		}
		set(o, work.Switch(strconv.FormatBool(on)))
		return on, nil
	}
}

var (
	decimal      = regexp.MustCompile(`^(\d+(\.\d+)?|\.\d+)$`)
	grouped      = regexp.MustCompile(`^\d{1,3}([,_]\d{3})+$`)
	durationForm = regexp.MustCompile(`^(\d+(\.\d+)? ?(ms|s|m|h) ?)+$`)
)

func durationOrOff(text string) (time.Duration, error) {
	lower := strings.ToLower(text)
	switch {
	case lower == "none" || lower == "off":
		return 0, nil
	case text == "0":
		return 0, refuse(text, "has no unit; write 0s")
	case decimal.MatchString(text):
		return 0, refuse(text, "has no unit; write %[1]ss for seconds or %[1]sm for minutes", shorten(text, 20))
	}
	d, err := time.ParseDuration(strings.ReplaceAll(lower, " ", ""))
	if err != nil || !durationForm.MatchString(lower) {
		return 0, refuse(text, "is not a duration; write it like 90s, 20m or 1h30m")
	}
	return d, nil
}

func duration(text string) (time.Duration, error) {
	d, err := durationOrOff(text)
	if text == "0" || err == nil && d == 0 {
		return 0, refuse(text, "is no time at all, and this limit cannot be turned off; "+
			"write a duration like 90s, 20m or 1h30m")
	}
	return d, err
}

func atLeast[N int | int64](least N) func(string) (N, error) {
	return func(text string) (N, error) {
		digits := text
		if grouped.MatchString(text) {
			digits = strings.NewReplacer(",", "", "_", "").Replace(text)
		}
		n, err := strconv.ParseInt(digits, 10, 64)
		if err != nil || N(n) < least {
			return 0, refuse(text, "will not do; write a whole number, %d or more", least)
		}
		return N(n), nil
	}
}

func dollars(text string) (float64, error) {
	digits := strings.TrimPrefix(text, "$")
	amount, err := strconv.ParseFloat(digits, 64)
	if err != nil || !decimal.MatchString(digits) {
		return 0, refuse(text, "is not an amount of dollars; write it like 5 or 2.50")
	}
	return amount, nil
}

func issueNumber(text string) (int, error) {
	n, err := strconv.Atoi(strings.TrimPrefix(text, "#"))
	if err != nil || n < 1 {
		return 0, refuse(text, "is not the number of an issue or pull request; write it like 12")
	}
	return n, nil
}

func expression(text string) (*regexp.Regexp, error) {
	if strings.Contains(text, "\n") {
		return nil, refuse(text, "has more than one line, so it would match no line; join the alternatives with |")
	}
	re, err := regexp.Compile(text)
	if err != nil {
		return nil, refuse(text, "is not in RE2 syntax (%v); put a backslash before a character that is meant literally", err)
	}
	return re, nil
}

func shaped(form, complaint string) func(string) (string, error) {
	re := regexp.MustCompile(form)
	return func(text string) (string, error) {
		if !re.MatchString(text) {
			return "", refuse(text, "%s", complaint)
		}
		return text, nil
	}
}

// None of these may begin with a dash, since each becomes an argument of another program.
var (
	npmVersion = shaped(`^[\w^~][\w.+-]*$`, "is not an npm version or tag; write it like 2.1.0 or latest")
	repository = shaped(`^\w[\w.-]*/[\w.-]+$`, "does not name a repository; write OWNER/NAME")
	revision   = shaped(`^[^\s-]\S*$`, "does not name a commit; write a sha, a branch or a tag")
	branchName = shaped(`^[^\s~^:?*\[\\-][^\s~^:?*\[\\]*$`,
		"is not the name of a branch; write it like main or release/1.2")
	packageName = shaped(`^[a-z0-9][a-z0-9+.-]*[a-z0-9+](:[a-z0-9]+)?(=[\w.+:~-]+)?$`,
		"is not the name of a Debian package; write names like libpq-dev, with no flags")
	login = shaped(`^\w[\w-]*(\[bot\]|/\w[\w.-]*)?$`,
		"is not a GitHub user or team; write it like octocat or org/team")
)

func branch(text string) (string, error) { return branchName(strings.TrimPrefix(text, "refs/heads/")) }
