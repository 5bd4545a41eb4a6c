package vault

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Verbatim gives a test for whether Checkout writes one of a commit's files with exactly the bytes of its blob.
// It errs towards no. Names lists all the files, and git is quickest if they are in order.
func (v *Vault) Verbatim(ctx context.Context, files map[string]Entry, names []string) (func(string) bool, error) {
	if slices.ContainsFunc(v.source.Conversion, mayWriteCRLF) {
		return func(string) bool { return false }, nil
	}
	rules, converted := map[string]Entry{}, map[string]bool{}
	for _, name := range names {
		if path.Base(name) == ".gitattributes" {
			rules[name] = files[name]
		}
	}
	verbatim := func(path string) bool { return !converted[path] }
	if _, err := os.Stat(filepath.Join(v.dir, "info", "attributes")); err != nil && len(rules) == 0 {
		return verbatim, nil
	}
	index, err := v.Index(rules)
	if err != nil {
		return nil, err
	}
	defer index.Close()
	out, err := index.run(ctx, nulTerminated(names), "check-attr", "--cached", "-z", "--stdin", "--all")
	for fields := nulFields(out); len(fields) >= 3; fields = fields[3:] {
		// The vault has no filter to run.
		if name := fields[1]; name == "eol" && fields[2] != "lf" || name == "ident" || name == "working-tree-encoding" {
			converted[fields[0]] = true
		}
	}
	return verbatim, err
}

func mayWriteCRLF(setting [2]string) bool {
	key, value := strings.ToLower(setting[0]), strings.ToLower(setting[1])
	return key == "core.eol" && value == "crlf" || key == "core.autocrlf" && value != "false" && value != "input"
}
