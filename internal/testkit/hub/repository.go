package hub

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Files maps paths to their new content. A file that starts with "#!" is executable.
type Files map[string]string

// Deleted is the content that removes a file.
const Deleted = "\x00deleted"

const repositoryConfig = `
[uploadpack]
	allowFilter = true
	allowAnySHA1InWant = true
[receive]
	hideRefs = refs/pull
	autogc = false
[core]
	fsync = none
`

func (h *Hub) initRepository() {
	_, err := h.run(h.root, nil, nil, "init", "--quiet", "--bare", "--template=", "--initial-branch="+DefaultBranch, h.Dir)
	h.must(err)
	h.must(appendFile(filepath.Join(h.Dir, "config"), repositoryConfig))
	h.refs = map[string]string{}
}

func appendFile(path, text string) error {
	old, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(old, text...), 0o644)
}

// gitEnv is all that the hub's git children know of their surroundings.
func (h *Hub) gitEnv() []string {
	return []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + h.root, "LC_ALL=C", "GIT_CONFIG_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=maintenance.auto", "GIT_CONFIG_VALUE_0=false",
		"GIT_AUTHOR_NAME=" + Writer, "GIT_AUTHOR_EMAIL=" + Writer + "@example.com",
		"GIT_COMMITTER_NAME=GitHub", "GIT_COMMITTER_EMAIL=noreply@example.com",
	}
}

func (h *Hub) run(dir string, env []string, stdin []byte, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stderr = dir, append(h.gitEnv(), env...), bytes.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("git %s: %w: %s", strings.Join(args, " "), err, stderr.Bytes())
	}
	return string(out), err
}

func (h *Hub) git(args ...string) (string, error) {
	out, err := h.run(h.Dir, nil, nil, args...)
	return strings.TrimSpace(out), err
}

// Git runs git in the bare repository and gives its trimmed output. Pull requests follow the refs that it moves.
func (h *Hub) Git(args ...string) string {
	h.t.Helper()
	defer h.lock()()
	out, err := h.git(args...)
	h.must(err)
	h.sync()
	return out
}

// Commit pushes a commit to a branch as Writer, and gives its sha. A new branch starts from the default branch.
func (h *Hub) Commit(branch string, files Files) string {
	h.t.Helper()
	defer h.lock()()
	return h.commit("refs/heads/"+branch, cmp.Or(h.tip(branch), h.tip(DefaultBranch)), files)
}

func (h *Hub) commit(ref, parent string, files Files) string {
	h.t.Helper()
	var stream bytes.Buffer
	message := fmt.Sprintf("Change %d\n", h.nextID())
	fmt.Fprintf(&stream, "commit %s\ncommitter %s <%[2]s@example.com> %d +0000\ndata %d\n%s",
		ref, Writer, h.now().Unix(), len(message), message)
	if parent != "" {
		fmt.Fprintf(&stream, "from %s\n", parent)
	}
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	for _, path := range slices.Sorted(maps.Keys(files)) {
		content, mode := files[path], "100644"
		if strings.HasPrefix(content, "#!") {
			mode = "100755"
		}
		if content == Deleted {
			fmt.Fprintf(&stream, "D \"%s\"\n", quote.Replace(path))
		} else {
			fmt.Fprintf(&stream, "M %s inline \"%s\"\ndata %d\n%s\n", mode, quote.Replace(path), len(content), content)
		}
	}
	_, err := h.run(h.Dir, nil, stream.Bytes(), "fast-import", "--quiet", "--force")
	h.must(err)
	h.sync()
	return h.refs[ref]
}

// File reads a file at a ref, a branch or a sha. It reports false if there is no such file there.
func (h *Hub) File(rev, path string) (content string, found bool) {
	content, err := h.run(h.Dir, nil, nil, "cat-file", "blob", rev+":"+path)
	return content, err == nil
}

// Refs maps the full names of the refs that start with the prefix to their shas.
func (h *Hub) Refs(prefix string) map[string]string {
	defer h.lock()()
	refs := maps.Clone(h.refs)
	maps.DeleteFunc(refs, func(name, _ string) bool { return !strings.HasPrefix(name, prefix) })
	return refs
}

// Tip gives a branch's sha, or "" if there is no such branch.
func (h *Hub) Tip(branch string) string {
	defer h.lock()()
	return h.tip(branch)
}

func (h *Hub) tip(branch string) string { return h.refs["refs/heads/"+branch] }

// readRefs reads the refs without starting git. The caller holds the lock, so no push is under way.
func (h *Hub) readRefs() map[string]string {
	refs, repository := map[string]string{}, os.DirFS(h.Dir)
	packed, _ := fs.ReadFile(repository, "packed-refs") // there only if a test has packed them
	for line := range strings.Lines(string(packed)) {
		if sha, name, _ := strings.Cut(strings.TrimSpace(line), " "); strings.HasPrefix(name, "refs/") {
			refs[name] = sha
		}
	}
	h.must(fs.WalkDir(repository, "refs", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasSuffix(name, ".lock") {
			return err
		}
		sha, err := fs.ReadFile(repository, name)
		refs[name] = strings.TrimSpace(string(sha))
		return err
	}))
	return refs
}

// sync does what GitHub does when refs have moved: an open pull request follows its branch, or closes with it or with
// its target.
func (h *Hub) sync() {
	before := h.refs
	h.refs = h.readRefs()
	var updates bytes.Buffer
	for _, t := range h.topics {
		if t.pull == nil || t.Closed {
			continue
		}
		switch tip := h.tip(t.pull.Head); {
		case t.pull.Fork:
			t.pull.HeadSHA = cmp.Or(h.refs[t.headRef()], t.pull.HeadSHA)
		case tip != "":
			t.pull.HeadSHA = tip
		case before["refs/heads/"+t.pull.Head] != "":
			t.Closed, t.UpdatedAt = true, h.now()
		}
		if h.tip(t.pull.Base) == "" && before["refs/heads/"+t.pull.Base] != "" {
			t.Closed, t.UpdatedAt = true, h.now()
		}
		if t.pull.HeadSHA != "" && h.refs[t.headRef()] != t.pull.HeadSHA {
			h.refs[t.headRef()] = t.pull.HeadSHA
			fmt.Fprintf(&updates, "update %s %s\n", t.headRef(), t.pull.HeadSHA)
		}
	}
	if updates.Len() > 0 {
		_, err := h.run(h.Dir, nil, updates.Bytes(), "update-ref", "--stdin")
		h.must(err)
	}
}
