// Package spell writes durations and lists the same way everywhere, and recognises slips of the keyboard.
package spell

import (
	"fmt"
	"strings"
	"time"
)

// Duration writes a duration as options do, such as 20m or 1h30m.
func Duration(d time.Duration) string {
	text := max(0, d).String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

// Roughly writes a measured duration: to the second, or below that to a tenth.
func Roughly(d time.Duration) string {
	if d < time.Second {
		return Duration(d.Round(100 * time.Millisecond))
	}
	return Duration(d.Truncate(time.Second))
}

// Few lists the first of many things, and counts the rest.
func Few(items []string) string {
	const shown = 8
	if len(items) <= shown {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
}

// Within reports whether a few insertions, deletions, replacements or swaps of neighbours turn a into b.
func Within(a, b string, edits int) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if a == "" || b == "" {
		return len(a)+len(b) <= edits
	}
	if edits == 0 {
		return false
	}
	swapped := len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0]
	return Within(a[1:], b, edits-1) || Within(a, b[1:], edits-1) || Within(a[1:], b[1:], edits-1) ||
		swapped && Within(a[2:], b[2:], edits-1)
}
