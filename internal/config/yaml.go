package config

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// maxYAML is the size in bytes above which front matter or a configuration file is refused.
const maxYAML = 64 << 10

// entry is one key of front matter or of the configuration file. Values are read from the syntax tree, as typed, so
// that YAML's own conversions (010 to 8, 1.10 to 1.1) never come between the user and an option.
type entry struct {
	key   string
	line  int
	value *yaml.Node
	// folded marks a value of several lines with no quotes and no `|`, which YAML has joined into one.
	folded bool
}

// yamlError is a fault of a YAML text as a whole, in words for front matter.
type yamlError struct{ complaint, remedy, remedyInFile string }

func (e yamlError) Error() string { return "the front matter " + e.complaint + "; " + e.remedy }

func (e yamlError) inConfiguration() error {
	return errors.New("the file " + e.complaint + "; " + cmp.Or(e.remedyInFile, e.remedy))
}

var (
	errTooLarge = yamlError{
		complaint:    "is over the limit of 64 KiB",
		remedy:       "move long texts below it",
		remedyInFile: "move long texts to scripts",
	}
	errNotKeys = yamlError{
		complaint:    "must be lines of `key: value`, with a space after the colon",
		remedy:       "if this is the task's text, remove the --- above it",
		remedyInFile: "write one option a line, like `stall_timeout: 20m`, and begin a comment with #",
	}
)

// entries is the only place where Salvage reads YAML.
func (d document) entries() ([]entry, error) {
	if len(d.matter) > maxYAML {
		return nil, lineError{d.offset, errTooLarge}
	}
	var documents []yaml.Node
	if err := yaml.Load([]byte(d.matter), &documents, yaml.WithAllDocuments(), yaml.WithPlugin(anchors{})); err != nil {
		return nil, d.invalid(err)
	}
	var entries []entry
	for _, document := range documents {
		top := document.Content[0]
		if top.Kind != yaml.MappingNode && !isNull(top) {
			return nil, lineError{d.offset + top.Line, errNotKeys}
		}
		for pair := range slices.Chunk(top.Content, 2) {
			entries = append(entries, d.entry(pair[0], pair[1]))
		}
	}
	return entries, nil
}

// noticedLate matches an open quote or bracket and a missing colon, which the parser notices only on a later line.
var noticedLate = regexp.MustCompile(`quoted scalar|flow (sequence|mapping)|simple key`)

// invalid returns the parser's error with its line in the file, and a remedy.
func (d document) invalid(err error) error {
	line, message := 1, err.Error()
	if bad, ok := errors.AsType[*yaml.LoadError](err); ok {
		line, message = bad.Mark.Line, bad.Message
		if noticedLate.MatchString(bad.ContextMsg) {
			line = bad.ContextMark.Line
		}
	}
	return lineError{d.offset + line, yamlError{
		complaint: fmt.Sprintf("is not valid YAML (%s)", message),
		remedy:    "indent with spaces, and quote a value that holds a colon or begins with a symbol",
	}}
}

// issueInComment finds the number in `issue: #12`, where YAML sees only a comment.
var issueInComment = regexp.MustCompile(`^#\d\S*`)

func (d document) entry(key, value *yaml.Node) entry {
	if value.Kind == yaml.AliasNode && value.Alias != undefinedAnchor {
		value = value.Alias
	}
	if sameWord(key.Value, "issue") && isNull(value) {
		value = &yaml.Node{Kind: yaml.ScalarNode, Value: issueInComment.FindString(key.LineComment)}
	}
	isPlain := value.Kind == yaml.ScalarNode && value.Style == 0
	folded := isPlain && !strings.Contains(d.matter, value.Value)
	return entry{key: key.Value, line: d.offset + key.Line, value: value, folded: folded}
}

// anchors lets the parser go on past a glob such as `*.md`, which YAML takes for an alias with no anchor. It then does
// no harm under another tool's key, and under one of Salvage's it is refused by name.
type anchors map[string]*yaml.Node

var undefinedAnchor = &yaml.Node{Kind: yaml.ScalarNode}

func (a anchors) NewAliasDataContext(yaml.AliasDataServices) (yaml.AliasDataContext, error) {
	return a, nil
}

func (a anchors) BeginDocument() error { return nil }
func (a anchors) EndDocument() error   { return nil }

func (a anchors) DefineAnchor(name string, node *yaml.Node) error {
	a[name] = node
	return nil
}

func (a anchors) ResolveAlias(name string) (*yaml.Node, bool, error) {
	return cmp.Or(a[name], undefinedAnchor), true, nil
}

func (e entry) repeats(first entry) error {
	return fmt.Errorf("%s: line %d already sets %s; keep one of them", e.key, first.line, first.key)
}

// text returns an entry's value as it would stand in an input.
func (e entry) text(isList bool) (string, error) {
	if !isList {
		return scalar(e.value)
	}
	texts, err := scalars(e.value)
	text := strings.Join(texts, "\n")
	// An empty list means none, where an empty value means the run's.
	if e.value.Kind == yaml.SequenceNode && blank(text) {
		text = "#"
	}
	return text, err
}

func isNull(node *yaml.Node) bool { return node.Tag == "!!null" }

func scalar(node *yaml.Node) (string, error) {
	const hasSymbol = "begins with a symbol that means something to YAML; put it in quotes"
	switch {
	case node.Tag == "!" || node.Style&yaml.TaggedStyle != 0:
		// Dropping the tag would turn `! grep TODO src` into its opposite.
		return "", refuse(strings.TrimSpace(node.Tag+" "+node.Value), hasSymbol)
	case node.Kind == yaml.AliasNode:
		return "", refuse("*"+node.Value, hasSymbol)
	case node.Kind == yaml.SequenceNode:
		return "", errors.New("YAML reads this value as a list; give one value, in quotes if it begins with [")
	case node.Kind == yaml.MappingNode:
		return "", refuse(firstPair(node), "is a mapping to YAML; put it in quotes")
	case isNull(node):
		return "", nil
	}
	return node.Value, nil
}

// firstPair returns the start of a mapping, such as the gate `echo a: b`.
func firstPair(mapping *yaml.Node) string {
	if mapping.Style&yaml.FlowStyle != 0 {
		return "{…}"
	}
	return mapping.Content[0].Value + ": " + mapping.Content[1].Value
}

// scalars reads a value that may be one text or a list of them.
func scalars(node *yaml.Node) ([]string, error) {
	nodes := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode {
		nodes = node.Content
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
