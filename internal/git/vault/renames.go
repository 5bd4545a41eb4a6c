package vault

import "context"

// OldNames gives the old name of each file that git takes to be renamed between two commits, by its new name.
func (r Reader) OldNames(ctx context.Context, from, to string) (map[string]string, error) {
	out, err := r.run(ctx, "diff-tree", "-r", "-z", "--name-status", "--find-renames", "--diff-filter=R", from, to)
	names := map[string]string{}
	for fields := nulFields(out); len(fields) >= 3; fields = fields[3:] {
		names[fields[2]] = fields[1]
	}
	return names, err
}
