package vault

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Attributes says what a checkout does to a commit's files.
type Attributes struct {
	// Verbatim tests whether Checkout writes a file with exactly the bytes of its blob. It errs towards no.
	Verbatim func(path string) bool
	// InLFS lists the files that belong in Git LFS. Checkout writes their pointers.
	InLFS []string
}

// Attributes reads those of a commit's files. Names lists them all, and git is quickest if they are in order.
func (v *Vault) Attributes(ctx context.Context, files map[string]Entry, names []string) (Attributes, error) {
	rules, converted := []string(nil), map[string]bool{}
	for _, name := range names {
		if path.Base(name) == ".gitattributes" {
			rules = append(rules, name)
		}
	}
	all := slices.ContainsFunc(v.source.Conversion, mayWriteCRLF)
	a := Attributes{Verbatim: func(path string) bool { return !all && !converted[path] }}
	if _, err := os.Stat(filepath.Join(v.dir, "info", "attributes")); err != nil && len(rules) == 0 {
		return a, nil
	}
	index, err := v.Index(func(name string) Entry { return files[name] }, rules)
	if err != nil {
		return a, err
	}
	defer index.Close()
	out, err := index.run(ctx, names, "check-attr", "--cached", "-z", "--stdin", "--all")
	for fields := nulFields(out); len(fields) >= 3; fields = fields[3:] {
		// The vault has no filter to run.
		switch name, value := fields[1], fields[2]; {
		case name == "eol" && value != "lf" || name == "ident" || name == "working-tree-encoding":
			converted[fields[0]] = true
		case name == "filter" && value == "lfs":
			a.InLFS, converted[fields[0]] = append(a.InLFS, fields[0]), true
		}
	}
	return a, err
}

func mayWriteCRLF(setting [2]string) bool {
	key, value := strings.ToLower(setting[0]), strings.ToLower(setting[1])
	return key == "core.eol" && value == "crlf" || key == "core.autocrlf" && value != "false" && value != "input"
}
