package testpaths

import (
	"strings"
)

var (
	rustTest   = lazyRegexp(`#\[([\w:]+::)?(test|rstest)\b`)
	rustModule = lazyRegexp(`(?m)^[ \t]*#\[cfg\((all\()?test\b.*\]\s*(#\[.*\]\s*)*` +
		`(pub(\(\w+\))? )?mod (\w+)\s*[{;]`)
	// rustToken finds braces, and the comments and literals in which a brace is none.
	rustToken = lazyRegexp(`//.*|(?s:/\*.*?\*/)|(?s:\bb?r##".*?"##|\bb?r#".*?"#)|\bb?r"[^"]*"` +
		`|"(?s:\\.|[^"\\])*"|'(\\u\{\w+\}|\\.|[^'\\])'|[{}]`)
)

// module is a #[cfg(test)] module, from its attribute to its closing brace.
type module struct{ name, text string }

func testModules(source string) []module {
	var modules []module
	for {
		m := rustModule().FindStringSubmatchIndex(source)
		if m == nil {
			return modules
		}
		end := m[1]
		if source[end-1] == '{' {
			end = closingBrace(source, end)
		}
		modules = append(modules, module{name: source[m[10]:m[11]], text: source[m[0]:end]})
		source = source[end:]
	}
}

// closingBrace gives the offset after the brace that closes a block, whose inside begins at from.
func closingBrace(source string, from int) int {
	for depth := 1; depth > 0; {
		token := rustToken().FindStringIndex(source[from:])
		if token == nil {
			return len(source)
		}
		switch source[from+token[0]] {
		case '{':
			depth++
		case '}':
			depth--
		}
		from += token[1]
	}
	return from
}

// rustPart is for source files, which hold their own unit tests.
func rustPart(before, after []byte) (string, []byte) {
	restored, what := string(after), ""
	now := map[string][]string{}
	for _, m := range testModules(restored) {
		now[m.name] = append(now[m.name], m.text)
	}
	for _, old := range testModules(string(before)) {
		texts := now[old.name]
		if len(texts) == 0 {
			restored, what = restored+"\n"+old.text+"\n", "the inline tests"
			continue
		}
		now[old.name] = texts[1:]
		if !onlyExtends(old.text, texts[0]) {
			restored, what = strings.Replace(restored, texts[0], old.text, 1), "the inline tests"
		}
	}
	return what, []byte(restored)
}
