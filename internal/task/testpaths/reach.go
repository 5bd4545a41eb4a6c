package testpaths

import (
	"path"
	"slices"
	"strings"

	"salvage/internal/text/table"

	"mvdan.cc/sh/v3/syntax"
)

// reach is what the gates run, directly or through the base's scripts. A file that they only read is not in it.
type reach struct {
	read Reader
	// files are run, and configuration holds globs of what decides how.
	files         map[string]bool
	configuration []string
	// scripts are the names of package scripts, in any package, since workspaces pass a name on.
	scripts  map[string]bool
	followed map[string]bool
}

// place is where a command stands.
type place struct {
	dir string
	// tried is true where a program is likelier to be under test than to be the test: inside a test script,
	// or with its output being checked.
	tried bool
}

func follow(gates []string, read Reader) *reach {
	r := &reach{read: read, files: map[string]bool{}, scripts: map[string]bool{}, followed: map[string]bool{}}
	for _, gate := range gates {
		r.shell(gate, place{dir: "."})
	}
	return r
}

// once keeps scripts that call each other from being followed for ever.
func (r *reach) once(key string) bool {
	const most = 1000
	fresh := !r.followed[key] && len(r.followed) < most
	r.followed[key] = true
	return fresh
}

func (r *reach) shell(source string, at place) {
	if file, err := syntax.NewParser().Parse(strings.NewReader(source), ""); err == nil {
		r.walk(file, &at)
	}
}

func (r *reach) walk(root syntax.Node, at *place) {
	syntax.Walk(root, func(node syntax.Node) bool {
		if node == root {
			return true
		}
		switch node := node.(type) {
		case *syntax.Subshell:
			r.walk(node, new(*at))
			return false
		case *syntax.CmdSubst, *syntax.ProcSubst:
			r.walk(node, &place{dir: at.dir, tried: true})
			return false
		case *syntax.BinaryCmd:
			if node.Op == syntax.Pipe || node.Op == syntax.PipeAll {
				next, _ := node.Y.Cmd.(*syntax.CallExpr)
				relayed := next != nil && len(next.Args) > 0 && slices.Contains(known().Relays, next.Args[0].Lit())
				r.walk(node.X, &place{dir: at.dir, tried: at.tried || !relayed})
				r.walk(node.Y, new(*at))
				return false
			}
		case *syntax.CallExpr:
			args := make([]string, len(node.Args))
			for i, word := range node.Args {
				args[i] = literal(word.Parts)
			}
			r.command(args, at)
		}
		return true
	})
}

// literal gives a word without its quotes. Of expansions it knows only the working directory.
func literal(parts []syntax.WordPart) string {
	var word strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			word.WriteString(part.Value)
		case *syntax.SglQuoted:
			word.WriteString(part.Value)
		case *syntax.DblQuoted:
			word.WriteString(literal(part.Parts))
		case *syntax.ParamExp:
			if part.Param != nil && (part.Param.Value == "PWD" || part.Param.Value == "GITHUB_WORKSPACE") {
				word.WriteString(".")
				continue
			}
			word.WriteString("$")
		default:
			word.WriteString("$")
		}
	}
	return word.String()
}

var (
	soundsLikeATest = table.Regexp(`(?i)(^|[/_.-])(run)?(tests?|checks?|verify|lint|specs?|ci|smoke|e2e)([/_.-]|$)`)
	product         = table.Regexp(`(^|/)(src|lib|cmd|app)/`)
	shellScript     = table.Regexp(`^#!.*\b(ba|da|z)?sh\b`)
)

// inRepository resolves a path from a directory, or gives "" if it leads elsewhere or cannot be known.
func inRepository(dir, name string) string {
	joined := path.Join(dir, name)
	outside := path.IsAbs(name) || strings.ContainsAny(name, "$~") || strings.HasPrefix(joined+"/", "../")
	if dir == "" || name == "" || outside {
		return ""
	}
	return joined
}

// execute notes a file that is run, and follows it if it is a shell script.
func (r *reach) execute(name string, at place, byShell bool) {
	file := inRepository(at.dir, name)
	if file == "" || (at.tried || product().MatchString(file)) && !soundsLikeATest().MatchString(file) {
		return
	}
	r.files[file] = true
	if !r.once(file) {
		return
	}
	if content, _ := r.read(file); byShell || shellScript().Match(content) {
		r.shell(string(content), place{dir: at.dir, tried: true})
	}
}

// runsScript reports whether a package script judges the work. Test scripts always do.
func (r *reach) runsScript(name string) bool {
	return name == "test" || strings.HasPrefix(name, "test:") || r.scripts[name]
}
