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
