package vault

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"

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
