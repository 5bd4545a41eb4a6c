package spell

import "strings"

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

// Squash makes stall_timeout, Stall-Timeout and stallTimeout one word.
func Squash(word string) string { return separators.Replace(strings.ToLower(strings.TrimSpace(word))) }

// Nearest returns the candidate that a word is most likely a slip for, or "" if none is near. Letter case and
// separators do not count. Among candidates that are equally near, the first wins.
func Nearest(word string, candidates []string) string {
	word = Squash(word)
	for edits, shortest := range shortestForEdits {
		for _, candidate := range candidates {
			if squashed := Squash(candidate); len(squashed) >= shortest && within(word, squashed, edits) {
				return candidate
			}
		}
	}
	return ""
}

// shortestForEdits is the length that a candidate needs for each number of edits. Two edits turn most short words into
// other real words, and a task file with a near miss of a key is refused.
var shortestForEdits = [...]int{0: 0, 1: 3, 2: 9}

// within reports whether a few insertions, deletions, replacements or swaps of neighbours turn a into b.
func within(a, b string, edits int) bool {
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
	return within(a[1:], b, edits-1) || within(a, b[1:], edits-1) || within(a[1:], b[1:], edits-1) ||
		swapped && within(a[2:], b[2:], edits-1)
}
