package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/token"
)

// The limits of front matter and of the configuration file. The YAML lexer may read all that is left at each tab or
// `<<`, and copies a text once for each blank line at its end. The parser's work grows with the square of the tokens,
// and it gives each value a copy of the keys and indexes above it. Aliases are never expanded.
const (
	maxYAML       = 64 << 10
	maxLookaheads = 1000
	maxBlankLines = 100
	maxTokens     = 5000
	maxNesting    = 20
	maxKeySize    = 256
)

var (
	errTooLarge = overLimit(maxYAML>>10, "KiB", "move long texts below it").orInFile("move long texts to scripts")
	errManyTabs = overLimit(maxLookaheads, "tabs and << signs", "indent with spaces, or move long texts below it").
			orInFile("indent with spaces, or move long texts to scripts")
	errLongGap = overLimit(maxBlankLines, "blank lines in a row", "remove them")
	errTooMany = overLimit(maxTokens, "keys, values and punctuation marks", "move long lists below it").
			orInFile("shorten its lists with globs")
	errTooDeep = overLimit(maxNesting, "levels of nesting", "flatten it, or quote a text that holds brackets")
	errLongKey = overLimit(maxKeySize, "bytes for a key", "shorten the key, or quote a text that holds a colon")
)

func overLimit(limit int, unit, remedy string) yamlError {
	return yamlError{complaint: fmt.Sprintf("is over the limit of %d %s", limit, unit), remedy: remedy}
}

// checkText refuses a text that would cost the lexer too much.
func (d document) checkText() error {
	if len(d.matter) > maxYAML {
		return lineError{d.offset, errTooLarge}
	}
	lookaheads, blankLines := 0, 0
	for i, line := range strings.Split(strings.TrimSuffix(d.matter, "\n"), "\n") {
		lookaheads += strings.Count(line, "\t") + strings.Count(line, "<<")
		blankLines++
		if !blank(line) {
			blankLines = 0
		}
		switch {
		case lookaheads > maxLookaheads:
			return lineError{d.offset + i + 1, errManyTabs}
		case blankLines > maxBlankLines:
			return lineError{d.offset + i + 1, errLongGap}
		}
	}
	return nil
}

// checkTokens refuses tokens that would cost the parser too much.
func (d document) checkTokens(tokens token.Tokens) error {
	tokens = slices.DeleteFunc(slices.Clone(tokens), func(t *token.Token) bool { return t.Type == token.CommentType })
	var depth nesting
	explicitKey := false // between a `?` and its colon
	for i, t := range tokens {
		beforeColon := i+1 < len(tokens) && tokens[i+1].Type == token.MappingValueType
		explicitKey = t.Type == token.MappingKeyType || explicitKey && t.Type != token.MappingValueType
		depth.follow(t, beforeColon)
		line := d.offset + t.Position.Line
		switch {
		case i == maxTokens:
			return lineError{line, errTooMany}
		case depth.brackets+len(depth.indents) > maxNesting:
			return lineError{line, errTooDeep}
		case (beforeColon || explicitKey) && len(t.Value) > maxKeySize:
			return lineError{line, errLongKey}
		}
	}
	return nil
}

// nesting is the lists and mappings that are open at a token.
type nesting struct {
	brackets int
	// indents are in half columns, since a list may stand in the column of its own key.
	indents []int
}

func (n *nesting) follow(t *token.Token, isKey bool) {
	switch {
	case t.Type == token.SequenceStartType || t.Type == token.MappingStartType:
		n.brackets++
	case t.Type == token.SequenceEndType || t.Type == token.MappingEndType:
		n.brackets = max(0, n.brackets-1)
	case t.Type == token.SequenceEntryType:
		n.indent(2*t.Position.Column + 1)
	case n.brackets == 0 && (isKey || t.Type == token.MappingKeyType):
		n.indent(2 * t.Position.Column)
	}
}

func (n *nesting) indent(to int) {
	outer, _ := slices.BinarySearch(n.indents, to)
	n.indents = append(n.indents[:outer], to)
}
