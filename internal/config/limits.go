package config

import (
	"fmt"
	"slices"

	"github.com/goccy/go-yaml/token"
)

// The limits of front matter. The YAML lexer's work grows with the size alone. The parser's grows with the square of
// the tokens, and it gives each value a copy of all the keys and indexes above it. Aliases are never expanded.
const (
	maxFrontMatter = 64 << 10
	maxTokens      = 5000
	maxNesting     = 20
	maxKeySize     = 256
)

var (
	errTooLarge = overLimit(maxFrontMatter>>10, "KiB; move long texts below it")
	errTooMany  = overLimit(maxTokens, "keys, values and punctuation marks; move long lists below it")
	errTooDeep  = overLimit(maxNesting, "levels of nesting; flatten it, or quote a text that holds brackets")
	errLongKey  = overLimit(maxKeySize, "bytes for a key; shorten the key, or quote a text that holds a colon")
)

func overLimit(limit int, unitAndRemedy string) error {
	return fmt.Errorf("the front matter is over the limit of %d %s", limit, unitAndRemedy)
}

// checkLimits refuses tokens that would cost the parser too much, and names the line on which a limit is passed.
func (d document) checkLimits(tokens token.Tokens) error {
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
