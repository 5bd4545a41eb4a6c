package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// SplitGates splits a script into gates, one a line. Whatever the shell reads as one command, such as a continued
// line, an if block or a here-document, stays one gate. Lines that could never fail as gates are refused.
func SplitGates(text string) ([]string, error) {
	text = newlines.Replace(text)
	file, err := syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(text), "")
	if bad, ok := errors.AsType[syntax.ParseError](err); ok {
		line, _, _ := strings.Cut(text[strings.LastIndex(text[:min(len(text), int(bad.Pos.Offset()))], "\n")+1:], "\n")
		return nil, fmt.Errorf("line %d: %w", bad.Pos.Line(), refuse(line, "is not valid bash: %s", bad.Text))
	} else if err != nil {
		return nil, fmt.Errorf("not valid bash: %w", err)
	}
	comments := commentStarts(text, file)
	// The parser lets a backslash at a comment's end continue the command. Bash does not.
	mended := []byte(text)
	for end := range comments {
		if mended[end-1] == '\\' {
			mended[end-1] = ' '
		}
	}
	if string(mended) != text {
		return SplitGates(string(mended))
	}
	groups := byLine(text, file.Stmts)
	var gates []string
	for i, stmts := range groups {
		// A here-document lies after its command, so a gate runs up to the next, less comments and space.
		end := len(text)
		if i+1 < len(groups) {
			end = int(groups[i+1][0].Pos().Offset())
		}
		for {
			end = len(strings.TrimRight(text[:end], " \t\n"))
			start, ok := comments[end]
			if !ok {
				break
			}
			end = start
		}
		gate := text[min(end, int(stmts[0].Pos().Offset())):end]
		if err := checkGate(gate, stmts); err != nil {
			return nil, fmt.Errorf("line %d: %w", stmts[0].Pos().Line(), err)
		}
		gates = append(gates, gate)
	}
	return gates, nil
}

// commentStarts maps the offset at which each comment's text ends to that of its #.
func commentStarts(text string, file *syntax.File) map[int]int {
	starts := map[int]int{}
	syntax.Walk(file, func(node syntax.Node) bool {
		if comment, ok := node.(*syntax.Comment); ok {
			start := int(comment.Pos().Offset())
			line, _, _ := strings.Cut(text[start:], "\n")
			starts[start+len(strings.TrimRight(line, " \t"))] = start
		}
		return true
	})
	return starts
}

// byLine groups the statements that ; or & join on one line.
func byLine(text string, stmts []*syntax.Stmt) [][]*syntax.Stmt {
	var groups [][]*syntax.Stmt
	for i, stmt := range stmts {
		if i > 0 && stmts[i-1].Semicolon.IsValid() {
			between := text[stmts[i-1].Semicolon.Offset():stmt.Pos().Offset()]
			if !strings.ContainsAny(strings.ReplaceAll(between, "\\\n", ""), "\n#") {
				groups[len(groups)-1] = append(groups[len(groups)-1], stmt)
				continue
			}
		}
		groups = append(groups, []*syntax.Stmt{stmt})
	}
	return groups
}

func checkGate(gate string, stmts []*syntax.Stmt) error {
	switch {
	case endsInBackground(stmts):
		return refuse(gate, "runs in the background, so it would always pass; remove the &, or start a server in setup")
	case strings.HasPrefix(gate, "-"):
		return refuse(gate, "begins with a dash; write one command a line, and in YAML quote a line that begins with [")
	case len(stmts) == 1 && program(stmts[0]) == "set":
		return refuse(gate, "checks nothing: each gate already runs in its own bash -e -o pipefail; remove the line")
	case !slices.ContainsFunc(stmts, checksSomething):
		return refuse(gate, "has no effect on the next line, since each gate runs in its own shell; "+
			"write it on one line: %s && COMMAND",
			shorten(strings.TrimSuffix(gate, ";"), 80))
	}
	return nil
}

// endsInBackground also sees through a bare wait, which exits 0 whatever it waited for.
func endsInBackground(stmts []*syntax.Stmt) bool {
	if len(stmts) == 0 {
		return false
	}
	last := stmts[len(stmts)-1]
	if last.Background {
		return true
	}
	switch cmd := last.Cmd.(type) {
	case *syntax.Subshell:
		return endsInBackground(cmd.Stmts)
	case *syntax.Block:
		return endsInBackground(cmd.Stmts)
	case *syntax.CallExpr:
		return len(cmd.Args) == 1 && program(last) == "wait" && endsInBackground(stmts[:len(stmts)-1])
	}
	return false
}

// stateBuiltins change nothing but the shell that runs them.
var stateBuiltins = []string{"cd", "pushd", "popd", "source", ".", "set", "unset", "shopt", "alias", "umask", "ulimit"}

func checksSomething(stmt *syntax.Stmt) bool {
	switch cmd := stmt.Cmd.(type) {
	case *syntax.DeclClause, *syntax.FuncDecl:
		return false
	case *syntax.CallExpr:
		return len(cmd.Args) > 0 && !slices.Contains(stateBuiltins, program(stmt))
	case *syntax.BinaryCmd:
		if cmd.Op == syntax.OrStmt && program(cmd.Y) == "exit" {
			return checksSomething(cmd.X)
		}
		return checksSomething(cmd.X) || checksSomething(cmd.Y)
	}
	return true
}

func program(stmt *syntax.Stmt) string {
	if call, ok := stmt.Cmd.(*syntax.CallExpr); ok && len(call.Args) > 0 {
		return call.Args[0].Lit()
	}
	return ""
}
