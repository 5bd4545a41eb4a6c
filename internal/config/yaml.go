package config

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
)

// entry is one key of front matter or of the configuration file. Values are read from the syntax tree, as typed, so
// that YAML's own conversions (010 to 8, 1.10 to 1.1) never come between the user and an option.
type entry struct {
	key   string
	line  int
	value ast.Node
}

// hashedIssue finds `issue: #12`, in which YAML sees only a comment.
var hashedIssue = regexp.MustCompile(`(?im)^([ \t]*issue[ \t]*:[ \t]*)#(\d+)`)

// yamlError is a fault of a YAML text as a whole, in words for front matter.
type yamlError struct{ complaint, remedy, remedyInFile string }

func (e yamlError) Error() string { return "the front matter " + e.complaint + "; " + e.remedy }

func (e yamlError) orInFile(remedy string) yamlError {
	e.remedyInFile = remedy
	return e
}

func (e yamlError) inConfiguration() error {
	return errors.New("the file " + e.complaint + "; " + cmp.Or(e.remedyInFile, e.remedy))
}

var errNotKeys = yamlError{
	complaint:    "must be lines of `key: value`, with a space after the colon",
	remedy:       "if this is the task's text, remove the --- above it",
	remedyInFile: "write one option a line, like `stall_timeout: 20m`, and begin a comment with #",
}

// parse is the only place where Salvage reads YAML.
func (d document) parse() (*ast.File, error) {
	if err := d.checkText(); err != nil {
		return nil, err
	}
	tokens := lexer.Tokenize(hashedIssue.ReplaceAllString(d.matter, "$1 $2"))
	if err := d.checkTokens(tokens); err != nil {
		return nil, err
	}
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err == nil {
		return file, nil
	}
	line, message := 1, err.Error()
	if bad, ok := errors.AsType[yaml.Error](err); ok && bad.GetToken() != nil {
		line, message = bad.GetToken().Position.Line, bad.GetMessage()
	}
	const remedy = "indent with spaces, and quote a value that holds a colon or begins with a symbol"
	invalid := yamlError{complaint: fmt.Sprintf("is not valid YAML (%s)", message), remedy: remedy}
	return nil, lineError{d.offset + line, invalid}
}

func (d document) entries() ([]entry, error) {
	file, err := d.parse()
	if err != nil {
		return nil, err
	}
	var entries []entry
	for _, doc := range file.Docs {
		if doc.Body == nil {
			continue
		}
		mapping, ok := doc.Body.(*ast.MappingNode)
		if !ok {
			return nil, lineError{d.offset + doc.Body.GetToken().Position.Line, errNotKeys}
		}
		anchors := map[string]ast.Node{}
		for _, pair := range mapping.Values {
			key, value := pair.Key.GetToken(), resolve(pair.Value, anchors)
			entries = append(entries, entry{key: key.Value, line: d.offset + key.Position.Line, value: value})
		}
	}
	return entries, nil
}

// resolve follows an anchor or alias that is a key's whole value.
func resolve(node ast.Node, anchors map[string]ast.Node) ast.Node {
	switch node := node.(type) {
	case *ast.AnchorNode:
		anchors[node.Name.GetToken().Value] = node.Value
		return node.Value
	case *ast.AliasNode:
		if value, ok := anchors[node.Value.GetToken().Value]; ok {
			return value
		}
	}
	return node
}

func scalar(node ast.Node) (string, error) {
	switch node := node.(type) {
	case nil, *ast.NullNode:
		return "", nil
	case *ast.LiteralNode:
		return node.Value.Value, nil
	case *ast.StringNode, *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode, *ast.InfinityNode, *ast.NanNode:
		return node.GetToken().Value, nil
	case *ast.SequenceNode:
		return "", errors.New("YAML reads this value as a list; give one value, in quotes if it begins with [")
	case *ast.MappingNode:
		return "", refuse(strings.TrimSpace(node.String()), "is a mapping to YAML; put it in quotes")
	}
	// Dropping a tag would turn `! grep TODO src` into its opposite.
	const complaint = "begins with a symbol that means something to YAML; put it in quotes"
	return "", refuse(strings.TrimSpace(node.String()), complaint)
}

// scalars reads a value that may be one text or a list of them.
func scalars(node ast.Node) ([]string, error) {
	nodes := []ast.Node{node}
	if list, ok := node.(*ast.SequenceNode); ok {
		nodes = list.Values
	}
	texts := make([]string, len(nodes))
	for i, node := range nodes {
		text, err := scalar(node)
		if err != nil {
			return nil, err
		}
		texts[i] = text
	}
	return texts, nil
}
