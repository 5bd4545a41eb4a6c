package testreport

import (
	"regexp"
	"strings"
	"sync"

	"salvage/internal/text/logs"
)

// signBytes is how much of each end of a gate's output is searched for signs.
const signBytes = 32 << 10

// signs are what compilers and loaders print about code that they cannot use.
var signs = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)` + strings.Join([]string{
		// Go
		`^FAIL\s.*\[(build|setup) failed\]$`, `^(vet: )?\S+\.go:\d+:\d+: (undefined: |syntax error)`,
		// Rust
		`^error\[E\d+\]`, `^error: could not compile `,
		// TypeScript
		`\berror TS\d+: `,
		// Java
		`\.java:\d+: error: `, `^\[ERROR\] COMPILATION ERROR`,
		// C and C++
		`^\S+\.(c|cc|cpp|h|hpp):\d+:\d+: (fatal )?error: `, `: undefined reference to `,
		// JavaScript
		`Cannot find (module|package) '`, `does not provide an export named`, `SyntaxError: Named export '`,
		`Test suite failed to run`, `Failed to (resolve import|load url) `,
		// Python
		`^_+ ERROR collecting `, `^ImportError while (importing test module|loading conftest)`,
		`^(ImportError|ModuleNotFoundError): `,
	}, "|"))
})

func (r *Results) showsUnbuilt() bool { return signs().MatchString(logs.Plain(nil, r.output.String())) }

// scriptFile matches the name under which a JavaScript runner reports on a whole file.
var scriptFile = regexp.MustCompile(`\.[cm]?[jt]sx?$`)
