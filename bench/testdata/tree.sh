# Shared by the agent and the gate. Both use the objects of $clone and an index of their own, not the checkout's .git.

g() { git --git-dir="$clone/.git" --work-tree=. "$@"; }

# tree prints the id of the tree that is on disk.
tree() { g add -A && g write-tree; }

export GIT_INDEX_FILE=$run/index
[ -e "$GIT_INDEX_FILE" ] || g read-tree "$commit~"
