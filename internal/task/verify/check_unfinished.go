package verify

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"salvage/internal/git/vault"
	"salvage/internal/task/testpaths"
	"salvage/internal/text/spell"
)

// unfinished names the stubs, skipped tests, debugger statements and TODOs that the work adds.
func unfinished(ctx context.Context, v *verified) (string, error) {
	added, err := v.diff.addedLooseEnds(ctx, v.TestPaths)
	var places []string
	for _, end := range added {
		places = append(places, fmt.Sprintf("%s at %s:%d", end.what, end.path, end.line))
	}
	return spell.Few(places), err
}

// A looseEnd is a line of code that shows unfinished work.
type looseEnd struct {
	what, path, text string
	line             int
}

// addedLooseEnds leaves out those that the base has in any changed file, since such a line has only moved.
func (d *diff) addedLooseEnds(ctx context.Context, testPaths []string) ([]looseEnd, error) {
	changed, err := d.entries()
	if err != nil {
		return nil, err
	}
	now, err := d.looseEnds(ctx, changed.after, testPaths)
	if err != nil || len(now) == 0 {
		return nil, err
	}
	before, err := d.looseEnds(ctx, changed.before, testPaths)
	known := map[string]int{}
	for _, end := range before {
		known[end.text]++
	}
	return slices.DeleteFunc(now, func(end looseEnd) bool {
		known[end.text]--
		return known[end.text] >= 0
	}), err
}

func (d *diff) looseEnds(ctx context.Context, files map[string]vault.Entry, testPaths []string) ([]looseEnd, error) {
	files = maps.Clone(files)
	maps.DeleteFunc(files, func(name string, entry vault.Entry) bool {
		mayBeCode := isFile(entry) && (testpaths.IsCode(name) || path.Ext(name) == "")
		return !mayBeCode || testpaths.IsFixture(name) || testpaths.IsDependency(name)
	})
	var all []looseEnd
	err := d.read(ctx, files, func(name string, head []byte, content *bufio.Reader) {
		isCode := testpaths.IsCode(name) || bytes.HasPrefix(head, []byte("#!"))
		if !isCode || generated.Match(head) {
			return
		}
		// A test's fake need not implement all of an interface, and an abstract class leaves its methods to others.
		mayHaveStubs, previous := testpaths.IsTest(name, testPaths) || abstract.Match(head), ""
		// The scanner stops at a line of 64 KiB, which nobody has typed.
		for lines, number := bufio.NewScanner(content), 1; lines.Scan(); number++ {
			text := strings.TrimSpace(lines.Text())
			if what := looseEndIn(text, previous, mayHaveStubs); what != "" {
				all = append(all, looseEnd{what, name, text, number})
			}
			if text != "" && !comment.MatchString(text) {
				previous = text
			}
		}
	})
	return all, err
}

// statementStart is the start of a line, or what comes before a statement within one, outside strings and comments.
const statementStart = `^((\w[^"'\x60/#]*([{;]|\):)|#\[test\]|@Test) *)?`

var (
	generated = regexp.MustCompile(`DO NOT EDIT|@generated`)
	abstract  = regexp.MustCompile(`abstractmethod|\((ABC|Protocol)\b`)
	comment   = regexp.MustCompile(`^(//|/?\*|#[^\[]|"""|''')`)
	// A TODO that points to an issue was left on purpose.
	todo    = regexp.MustCompile(`(^|\s)(//|#|/?\*+|--)\s*(TODO|FIXME|XXX)\b`)
	tracked = regexp.MustCompile(`#\d+|https?://|\b[A-Z]{2,}-\d+`)

	debugger = regexp.MustCompile(
		statementStart + `((debugger|breakpoint\(\)|binding\.(pry|irb)|byebug|runtime\.Breakpoint\(\))\s*(;|\}|//|#|$)|` +
			`i?pdb\.set_trace\(\))|^[^"/\x60]*\bdbg!\(`)
	skip = regexp.MustCompile(
		statementStart + `(\w\.Skip(f|Now)?\(|(it|test|describe|suite)\.(skip|todo|only|fixme)\b|x(it|test|describe)\b|` +
			`@(pytest\.mark|unittest)\.skip(\(|$)|pytest\.skip\(|self\.skipTest\(|#\[ignore\b|@(Disabled|Ignore)\b|` +
			`skip ['"])|^(it|test)\(.*\bskip: *true\b`)
	stub = regexp.MustCompile(
		`^[^"'/#]*(\b(todo|unimplemented)!\(|(^|[^.\w])TODO\(|\b(raise|throw new) NotImplemented(Error|Exception)\b|` +
			`\b(panic|throw|raise|fatalError|die|echo|errors\.New|Errorf)\b.*` +
			`(?i:not (yet )?implemented|unimplemented|["']todo([:"']| implement)))`)
	// onPurpose is how a base class leaves a method to others, or code turns down what it will never do.
	onPurpose = regexp.MustCompile(`(?i)subclass|overrid|abstract|support|\b(must|should|only|cannot)\b`)
	// A skip or a refusal that depends on something is how code says what it does not support.
	condition = regexp.MustCompile(`^(\} *)?(if|else|elif|unless|case|default|except|catch)\b|^_ =>`)
)

// looseEndIn says what kind of loose end a line is, given the line of code before it, or returns "".
func looseEndIn(line, previous string, mayHaveStubs bool) string {
	always := !condition.MatchString(previous) && !condition.MatchString(line)
	switch {
	case todo.MatchString(line) && !tracked.MatchString(line):
		return "a TODO"
	case debugger.MatchString(line):
		return "a debugger statement"
	case always && skip.MatchString(line):
		return "a skipped test"
	case always && !mayHaveStubs && stub.MatchString(line) && !onPurpose.MatchString(line):
		return "a stub"
	}
	return ""
}
