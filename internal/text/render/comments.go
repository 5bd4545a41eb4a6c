package render

import "strings"

// IsOwn reports whether Salvage wrote a comment, which with a personal token its author does not tell. One that quotes
// Salvage's is a person's.
func IsOwn(body string) bool { return strings.HasPrefix(strings.TrimSpace(body), "<!-- salvage:") }
