package vault

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"salvage/internal/work"
)

// SetAuthor names the author of the commits that are made from now on, by the post step too.
func (v *Vault) SetAuthor(a work.Author) error {
	text, _ := json.Marshal(a) // it holds nothing that JSON cannot spell
	return os.WriteFile(filepath.Join(v.dir, "author"), text, 0o644)
}

// Author is what SetAuthor was given, or Salvage itself.
func (v *Vault) Author() work.Author {
	var a work.Author
	text, _ := os.ReadFile(filepath.Join(v.dir, "author"))
	_ = json.Unmarshal(text, &a) // with no such file, none was given
	return cmp.Or(a, work.Author{Name: "Salvage", Email: "salvage@localhost"})
}

// Details is what a commit holds.
type Details struct {
	Tree, Message string
	Parents       []string
	Signed        bool
}

// Details reads a commit as it is stored, whatever a shallow history hides of its parents.
func (r Reader) Details(ctx context.Context, commit string) (Details, error) {
	text, err := r.run(ctx, "cat-file", "commit", commit)
	headers, message, _ := strings.Cut(text, "\n\n")
	d := Details{Message: message}
	for line := range strings.SplitSeq(headers, "\n") {
		switch name, value, _ := strings.Cut(line, " "); name {
		case "tree":
			d.Tree = value
		case "parent":
			d.Parents = append(d.Parents, value)
		case "gpgsig", "gpgsig-sha256":
			d.Signed = true
		}
	}
	return d, err
}

// FetchOnTop gets a commit that the remote has made on commits of the vault's. Unlike Fetch, it cuts no history short.
func (v *Vault) FetchOnTop(ctx context.Context, commit string) error {
	if strings.Trim(commit, "0123456789abcdef") != "" || len(commit) < 40 {
		return fmt.Errorf("%q is not the id of a commit", commit)
	}
	return v.fetch(ctx, "", "origin", commit)
}
