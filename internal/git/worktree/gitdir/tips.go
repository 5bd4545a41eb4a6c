package gitdir

import "maps"

// Tips gives what the repository's own refs point to or have lately pointed to, each with the file that says so. A
// fetch moves none of them but tags.
func (r Repo) Tips() map[string]string {
	tips := map[string]string{}
	for _, entry := range r.Reflog("HEAD") {
		tips[entry.Commit] = r.Common + "/logs/HEAD"
	}
	refs := map[string]string{"refs/stash": r.Ref("refs/stash")}
	for _, dir := range []string{"refs/heads", "refs/tags", "refs/notes"} {
		maps.Copy(refs, r.Refs(dir))
	}
	for ref, commit := range refs {
		tips[commit] = r.Common + "/" + ref
	}
	if branch, commit := r.Head(); branch == "" {
		tips[commit] = r.Own + "/HEAD"
	}
	// Refs in the reftable format cannot be read as plain files, but the list of their tables changes with each move.
	const tables = "reftable/tables.list"
	tips[string(r.File(r.Own, tables))] = r.Own + "/" + tables
	delete(tips, "")
	return tips
}

// Written is when a file that Tips named last changed, in Unix nanoseconds. A ref that has no file is a packed one.
func (r Repo) Written(file string) int64 {
	info := r.Stat(".", file)
	if info == nil {
		info = r.Stat(r.Common, "packed-refs")
	}
	if info == nil {
		return 0
	}
	return info.ModTime().UnixNano()
}
