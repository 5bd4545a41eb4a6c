package config

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"
	"mvdan.cc/sh/v3/syntax"
)

// lines reads one value a line. A YAML block keeps its comments, so they are dropped here.
func lines(text string) ([]string, error) {
	var values []string
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if line != "" && line != "#" && !strings.HasPrefix(line, "# ") {
			values = append(values, line)
		}
	}
	return values, nil
}

// items splits lines further, checks each item and drops repeats.
func items(text string, separator func(rune) bool, check func(string) (string, error)) ([]string, error) {
	all, _ := lines(text)
	var values []string
	for _, line := range all {
		for item := range strings.FieldsFuncSeq(line, separator) {
			value, err := check(strings.TrimSpace(item))
			if err != nil {
				return nil, err
			}
			if value != "" && !slices.Contains(values, value) {
				values = append(values, value)
			}
		}
	}
	return values, nil
}

func comma(r rune) bool        { return r == ',' }
func commaOrSpace(r rune) bool { return r == ',' || unicode.IsSpace(r) }

func labels(text string) ([]string, error)   { return items(text, comma, anyText) }
func packages(text string) ([]string, error) { return items(text, commaOrSpace, packageName) }

// agents reads entries such as "claude" and "opencode:ollama/qwen3:8b". Only the model keeps its letter case.
func agents(text string) ([]string, error) {
	return items(text, comma, func(entry string) (string, error) {
		name, model, _ := strings.Cut(strings.TrimPrefix(entry, "- "), ":")
		name, model = strings.ToLower(strings.TrimSpace(name)), strings.TrimSpace(model)
		if strings.ContainsFunc(name+model, unicode.IsSpace) || strings.HasPrefix(model, "-") {
			return "", refuse(entry, "is not NAME or NAME:MODEL; put a comma between two agents, and flags in agent_args")
		}
		return strings.TrimSuffix(name+":"+model, ":"), nil
	})
}

func reviewers(text string) ([]string, error) {
	return items(text, commaOrSpace, func(name string) (string, error) { return login(strings.TrimPrefix(name, "@")) })
}

func paths(text string) ([]string, error) {
	return items(text, func(r rune) bool { return r == ':' }, func(path string) (string, error) {
		if strings.ContainsAny(path, "*$") || strings.HasPrefix(path, "- ") {
			return "", refuse(path, "is not a plain path; write one a line, with ~/ for your home, and no glob or variable")
		}
		return path, nil
	})
}

var braces = regexp.MustCompile(`\{.*\}`)

func globs(text string) ([]string, error) {
	patterns, _ := lines(text)
	for _, pattern := range patterns {
		switch {
		case strings.HasPrefix(pattern, "!"):
			return nil, refuse(pattern, "is a negation, which globs here do not have; list what should match")
		case strings.HasPrefix(pattern, "- "):
			return nil, refuse(pattern, "begins like an item of a YAML list; write one glob a line, with no dash")
		case strings.Contains(braces.ReplaceAllString(pattern, ""), ","):
			return nil, refuse(pattern, "holds a comma; write one glob a line, and ? for a comma in a name")
		case !doublestar.ValidatePattern(pattern):
			return nil, refuse(pattern, "is not a valid glob; close its [ or {, or put a backslash before it")
		}
	}
	return patterns, nil
}

var leavesRoot = regexp.MustCompile(`^\{?(/|~/)|(^|[/{,])\.\.($|[/},])`)

func globsInside(text string) ([]string, error) {
	patterns, err := globs(text)
	if i := slices.IndexFunc(patterns, leavesRoot.MatchString); i >= 0 {
		return nil, refuse(patterns[i], "is not inside the repository; write it from the root, like build/reports/*.xml")
	}
	return patterns, err
}

var (
	escaped         = regexp.MustCompile(`\\(.)`)
	escapedInQuotes = regexp.MustCompile("\\\\([\"$`\\\\])")
)

// splitArgs splits words and removes quotes as a shell does. What a shell would expand stays as it was typed.
func splitArgs(text string) ([]string, error) {
	var args []string
	for word, err := range syntax.NewParser().WordsSeq(strings.NewReader(text)) {
		if err != nil {
			const complaint = "cannot be split into arguments (%v); close its quotes, and quote any of ( ) ; & | < >"
			return nil, refuse(text, complaint, err)
		}
		args = append(args, unquote(text, word.Parts, escaped))
	}
	return args, nil
}

func unquote(source string, parts []syntax.WordPart, escapes *regexp.Regexp) string {
	var word strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			word.WriteString(escapes.ReplaceAllString(part.Value, "$1"))
		case *syntax.SglQuoted:
			word.WriteString(part.Value)
		case *syntax.DblQuoted:
			word.WriteString(unquote(source, part.Parts, escapedInQuotes))
		default:
			word.WriteString(source[part.Pos().Offset():part.End().Offset()])
		}
	}
	return word.String()
}
