package staging

import (
	"os"

	"salvage/internal/git/vault"
)

// OpenScratch makes a private directory, which CloseScratch removes.
func OpenScratch(v *vault.Vault) (*os.Root, error) {
	dir, err := v.Scratch()
	if err != nil {
		return nil, err
	}
	return os.OpenRoot(dir)
}

// CloseScratch removes what OpenScratch made.
func CloseScratch(root *os.Root) {
	root.Close()
	_ = os.RemoveAll(root.Name())
}
