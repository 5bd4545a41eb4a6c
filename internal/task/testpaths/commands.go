package testpaths

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"salvage/internal/text/table"
)

var (
	wrapperArgument = table.Regexp(`^(-.*|\w+=.*|[\d.]+[smhd]?)$`)
	interpreter     = table.Regexp(`^(node|tsx|ts-node|python[\d.]*|ruby|perl|php)$`)
)

func (r *reach) command(args []string, at *place) {
	args = unwrap(args)
	if len(args) == 0 {
		return
	}
	program, _, _ := strings.Cut(path.Base(args[0]), "@") // npx takes a version there
	rest := args[1:]
	if r.once("tool " + program) {
		r.configuration = append(r.configuration, known().Tools[program]...)
	}
	flags, words := operands(rest)
	has := func(among ...string) bool {
		return slices.ContainsFunc(flags, func(flag string) bool { return slices.Contains(among, flag) })
	}
	switch {
	case program == "make" || program == "gmake":
		r.makefile(rest, *at)
	case slices.Contains([]string{"npm", "pnpm", "yarn", "bun"}, program):
		r.packageManager(program, rest, *at)
	case len(words) > 0 && (program == "cd" || program == "pushd"):
		// A script's cd to its own place cannot be followed. It most often leads to where the gate began.
		if !at.tried || !strings.Contains(words[0], "$") {
			at.dir = inRepository(at.dir, words[0])
		}
	case len(words) > 0 && slices.Contains([]string{"bash", "sh", "dash", "zsh", "source", "."}, program):
		hasC := func(flag string) bool { return !strings.HasPrefix(flag, "--") && strings.Contains(flag, "c") }
		if slices.ContainsFunc(flags, hasC) {
			r.shell(words[0], *at)
		} else if !has("-n") {
			r.execute(words[0], *at, true)
		}
	case len(words) > 0 && interpreter().MatchString(program):
		switch {
		case has("-m"):
			r.command(words, at)
		case has("--run"):
			r.packageScript(words[0], *at)
		case !has(known().Inspects...):
			r.execute(words[0], *at, false)
		}
	case slices.Contains([]string{"npm-run-all", "run-s", "run-p", "turbo", "lerna"}, program):
		for _, word := range rest {
			r.packageScript(word, *at)
		}
	case strings.Contains(args[0], "/"):
		r.execute(args[0], *at, false)
	}
}

func unwrap(args []string) []string {
	for len(args) > 0 {
		switch {
		case len(args) > 1 && slices.Contains(known().Wrappers, args[0]+" "+args[1]):
			args = args[2:]
		case slices.Contains(known().Wrappers, args[0]):
			args = args[1:]
		default:
			return args
		}
		for len(args) > 0 && wrapperArgument().MatchString(args[0]) {
			args = args[1:]
		}
	}
	return nil
}

// operands splits arguments into the leading flags and the words from the first that is no flag.
func operands(args []string) (flags, words []string) {
	for i := 0; i < len(args); i++ {
		if !strings.HasPrefix(args[i], "-") {
			return flags, args[i:]
		}
		flags = append(flags, args[i])
		// Shells take -euo pipefail.
		if slices.Contains(known().Valued, args[i]) || i+1 < len(args) && args[i+1] == "pipefail" {
			i++
		}
	}
	return flags, nil
}

// flagValue finds the value of a flag, written as `-C dir` or `--directory=dir`.
func flagValue(args []string, names ...string) string {
	for i, arg := range args {
		name, value, joined := strings.Cut(arg, "=")
		if slices.Contains(names, name) && joined {
			return value
		} else if slices.Contains(names, name) && i+1 < len(args) {
			return args[i+1]
		}
	}
	return ""
}

var (
	recipe  = table.Regexp(`(?m)^\t[@+-]*(.+)$`)
	include = table.Regexp(`(?m)^-?include +(.+)$`)
)

func (r *reach) makefile(args []string, at place) {
	dir := inRepository(at.dir, cmp.Or(flagValue(args, "-C", "--directory"), "."))
	if dir == "" {
		return
	}
	names := []string{flagValue(args, "-f", "--file", "--makefile")}
	if names[0] == "" {
		names = []string{"GNUmakefile", "makefile", "Makefile"}
		// make prefers these two, so a new one replaces the Makefile.
		r.configuration = append(r.configuration, "/"+path.Join(dir, "{GNUm,m}akefile"))
	}
	for len(names) > 0 {
		file := inRepository(dir, names[0])
		names = names[1:]
		if file == "" || !r.once(file) {
			continue
		}
		r.files[file] = true
		content, _ := r.read(file)
		for _, m := range include().FindAllSubmatch(content, -1) {
			names = append(names, strings.Fields(string(m[1]))...)
		}
		for _, m := range recipe().FindAllSubmatch(content, -1) {
			r.shell(strings.ReplaceAll(string(m[1]), "$(MAKE)", "make"), place{dir: dir, tried: true})
		}
	}
}

func (r *reach) packageManager(program string, args []string, at place) {
	at.dir = inRepository(at.dir, cmp.Or(flagValue(args, "--prefix", "-C", "--dir", "--cwd"), "."))
	_, words := operands(args)
	if len(words) > 1 && (words[0] == "run" || words[0] == "run-script") {
		_, words = operands(words[1:])
	}
	if len(words) == 0 {
		return
	}
	if program == "npm" && words[0] == "t" {
		words[0] = "test"
	}
	// All but npm run a program of that name where there is no such script.
	if !r.packageScript(words[0], at) && program != "npm" {
		r.command(words, &at)
	}
}

// packageScript follows the scripts that a name or a pattern like lint:* runs, and reports whether there are any.
func (r *reach) packageScript(pattern string, at place) (found bool) {
	r.scripts[pattern] = true
	file := inRepository(at.dir, "package.json")
	if file == "" {
		return false
	}
	content, _ := r.read(file)
	m, _ := parseManifest(content)
	for name, body := range m.scripts() {
		matches, _ := path.Match(pattern, name)
		if !matches && name != "pre"+pattern && name != "post"+pattern {
			continue
		}
		r.scripts[name], found = true, true
		if text, ok := body.(string); ok && r.once(file+" "+name) {
			r.shell(text, place{dir: at.dir})
		}
	}
	return found
}
