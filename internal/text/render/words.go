package render

import (
	_ "embed"
	"strings"
	"text/template"

	"salvage/internal/text/table"
)

//go:embed words.yml
var wordsFile []byte

// wordsByCode has the texts of that file, by group and code.
var wordsByCode = table.Of[map[string]map[string]string](wordsFile)

// Say returns the text that words.yml has for a code, filled in from a value, or "" if it has none.
func Say[Code ~string](group string, code Code, value any) string {
	text := wordsByCode()[group][string(code)]
	if !strings.Contains(text, "{{") {
		return text
	}
	var out strings.Builder
	parsed := template.Must(template.New(group).Funcs(terminal.funcs(budgets[0])).Parse(text))
	if err := parsed.Execute(&out, value); err != nil {
		return out.String() + " Salvage could not render the rest: " + err.Error()
	}
	return out.String()
}
