package render

import (
	"crypto/sha256"
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// A description ends with a seal: a hidden comment with a short hash of each line that Salvage wrote. Every other line
// is a person's, wherever they put it.
const (
	sealStart = "<!-- salvage:lines "
	hashSize  = 4
)

var sealLine = regexp.MustCompile(sealStart + `([A-Za-z0-9+/]*) -->`)

func lineHash(line string) string {
	sum := sha256.Sum256([]byte(strings.TrimSpace(line)))
	return base64.StdEncoding.EncodeToString(sum[:3])
}

func blank(line string) bool { return strings.TrimSpace(line) == "" }

func seal(text string) string {
	var hashes strings.Builder
	for line := range strings.Lines(text) {
		if !blank(line) {
			hashes.WriteString(lineHash(line))
		}
	}
	return text + "\n" + sealStart + hashes.String() + " -->\n"
}

// notes are what people wrote into a description. What stood in the midst of Salvage's text goes above it.
type notes struct{ above, below string }

func (n notes) around(text string) string {
	parts := slices.DeleteFunc([]string{n.above, strings.TrimSpace(text), n.below}, blank)
	return strings.Join(parts, "\n\n") + "\n"
}

// notesIn finds people's lines in a description. In doubt, a line is theirs.
func notesIn(description string) notes {
	description = strings.ReplaceAll(description, "\r\n", "\n")
	// An agent's text may look like a seal, but it comes before the real one.
	seals := sealLine.FindAllStringSubmatchIndex(description, -1)
	if len(seals) == 0 {
		return notes{above: strings.Trim(description, "\n")}
	}
	at := seals[len(seals)-1]
	lines := strings.Split(description[:at[0]]+description[at[1]:], "\n")
	return separate(lines, sealedLines(lines, description[at[2]:at[3]]))
}

// sealedLines marks the lines that a seal vouches for: the longest sequence that it and the text have in common.
func sealedLines(lines []string, hashes string) []bool {
	var places []int
	var have, want []string
	for hash := range slices.Chunk([]byte(hashes), hashSize) {
		want = append(want, string(hash))
	}
	for i, line := range lines {
		if !blank(line) {
			places, have = append(places, i), append(have, lineHash(line))
		}
	}
	matched := align(have, want)
	own := make([]bool, len(lines))
	for i, j := range matched {
		// A person's own rule or fence is like Salvage's, so such a line counts only beside another of Salvage's.
		inStep := i > 0 && j > 0 && matched[i-1] == j-1 || i+1 < len(matched) && matched[i+1] == j+1
		own[places[i]] = j >= 0 && (inStep || strings.ContainsFunc(lines[places[i]], unicode.IsLetter))
	}
	return own
}

// align gives each item of a list its place in another, or -1, along a longest common subsequence.
func align(have, want []string) []int {
	// Only lines of the seal get a row, so that a long note costs nothing.
	var rows []int
	matched := make([]int, len(have))
	for i, item := range have {
		matched[i] = -1
		if slices.Contains(want, item) {
			rows = append(rows, i)
		}
	}
	longest := make([][]uint16, len(rows)+1)
	longest[len(rows)] = make([]uint16, len(want)+1)
	for r, i := range slices.Backward(rows) {
		longest[r] = make([]uint16, len(want)+1)
		for j, item := range slices.Backward(want) {
			longest[r][j] = max(longest[r+1][j], longest[r][j+1])
			if have[i] == item {
				longest[r][j] = longest[r+1][j+1] + 1
			}
		}
	}
	for r, j := 0, 0; r < len(rows) && j < len(want); {
		// Of two lines that match equally well, the first is taken only if it follows the last match.
		follows := rows[r] > 0 && j > 0 && matched[rows[r]-1] == j-1
		switch {
		case have[rows[r]] == want[j] && (follows || longest[r+1][j] < longest[r][j]):
			matched[rows[r]], r, j = j, r+1, j+1
		case longest[r+1][j] >= longest[r][j+1]:
			r++
		default:
			j++
		}
	}
	return matched
}

var fenceLine = regexp.MustCompile("^(`{3,})(text|sh)?$")

// separate gathers the lines that are not Salvage's own. One that a person changed inside a fence of Salvage's may
// still hold an agent's words, so it stays fenced.
func separate(lines []string, own []bool) notes {
	var above, pending []string
	fence, seen := "", false
	flush := func() {
		text := strings.Trim(strings.Join(pending, "\n"), "\n")
		pending = nil
		if blank(text) {
			return
		} else if fence != "" {
			text = Block(text)
		}
		above = append(above, text)
	}
	for i, line := range lines {
		if !own[i] {
			pending = append(pending, line)
			continue
		}
		flush()
		seen = true
		switch m := fenceLine.FindStringSubmatch(strings.TrimSpace(line)); {
		case m == nil:
		case fence == "" && m[2] != "":
			fence = m[1]
		case m[0] == fence:
			fence = ""
		}
	}
	if !seen {
		flush()
	}
	return notes{strings.Join(above, "\n\n"), strings.Trim(strings.Join(pending, "\n"), "\n")}
}
