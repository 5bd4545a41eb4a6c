// Package setup has the commands for getting started: `salvage init`, which writes the configuration, the workflows and
// a first task, and `salvage demo`.
package setup

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"salvage/internal/config"
	"salvage/internal/git/vault"
	"salvage/internal/text/spell"
)

const (
	// owner stands for the account that hosts the action.
	owner     = "OWNER"
	taskFiles = ".salvage/tasks/*.md"
	sample    = ".salvage/tasks/add-a-test.md"
	nightly   = ".github/workflows/salvage.yml"
	bot       = ".github/workflows/salvage-bot.yml"
)

//go:embed templates/*.tmpl
var files embed.FS

// The delimiters leave {{ }} to GitHub's expressions.
var templates = template.Must(template.New("").Delims("[[", "]]").
	Funcs(template.FuncMap{"tasks": func() string { return taskFiles }}).ParseFS(files, "templates/*.tmpl"))

// agent is a preset, with the variable that holds its key.
type agent struct{ Name, Key string }

// agents are in the order in which they are preferred.
var agents = []agent{
	{"claude", "ANTHROPIC_API_KEY"}, {"claude", "CLAUDE_CODE_OAUTH_TOKEN"}, {"codex", "OPENAI_API_KEY"},
	{"gemini", "GEMINI_API_KEY"},
}

// plan is what the templates are filled from.
type plan struct {
	Project
	Agent agent
	// OneJob is for Enterprise Server, which has no artifacts that could carry work to a second job. OnGitHubCom says that
	// the newest keys of a workflow are known.
	OneJob, OnGitHubCom bool
}

// Init writes the configuration, a scheduled workflow, the bot's workflow and a sample task into the user's checkout,
// and says what to do next. It overwrites nothing, and adds no sample to tasks that are there already.
func Init(ctx context.Context, git vault.Git, source vault.Source, getenv func(string) string, out io.Writer) error {
	paths, err := git.List(ctx, source, vault.ProjectFiles)
	if err != nil {
		return fmt.Errorf("list the project's files: %w", err)
	}
	root, project := source.Root, Detect(source.Root, paths)
	describe(project, out)
	p, names := plan{Project: project, Agent: chooseAgent(root, getenv)}, []string{config.DefaultFile, nightly, bot}
	host := hostOf(source.Origin)
	p.OnGitHubCom = strings.HasSuffix("."+host, ".github.com")
	// A name with no dot is an alias of the user's SSH configuration.
	p.OneJob = strings.Contains(host, ".") && !p.OnGitHubCom && !strings.HasSuffix(host, ".ghe.com")
	if p.OneJob {
		fmt.Fprintf(out, "%s is taken for Enterprise Server, so each workflow has one job, whose token can write.\n", host)
	}
	if tasks, _ := fs.Glob(os.DirFS(root), taskFiles); len(tasks) == 0 {
		names = append(names, sample)
	}
	var kept []string
	for _, name := range names {
		switch err := create(root, name, p); {
		case errors.Is(err, fs.ErrExist):
			kept = append(kept, name)
			fmt.Fprintf(out, "  kept   %s, which exists\n", name)
		case err != nil:
			return fmt.Errorf("write %s: %w", name, err)
		default:
			fmt.Fprintf(out, "  wrote  %s\n", name)
		}
	}
	if ignored := git.Ignored(ctx, source, names...); len(ignored) > 0 {
		fmt.Fprintf(out, "Mind that %s.\n", IgnoredAdvice(ignored))
	}
	if strings.Contains(directory{root: root}.text(".gitattributes"), "filter=lfs") {
		fmt.Fprintf(out, "Mind that %s.\n", LFSAdvice)
	}
	fmt.Fprintln(out, "\nNext:")
	for i, step := range nextSteps(p, kept, getenv(p.Agent.Key) != "") {
		fmt.Fprintf(out, "  %d. %s\n", i+1, strings.ReplaceAll(step, "\n", "\n     "))
	}
	return nil
}

// describe says what the gates cover, and what they do not.
func describe(p Project, out io.Writer) {
	if len(p.Kinds) == 0 {
		fmt.Fprintln(out, "Found no Go, Node, Python, Rust, Java or Ruby project here, and no Makefile with tests.")
	} else {
		fmt.Fprintf(out, "Found %s.\n", spell.Few(p.Kinds))
	}
	if len(p.LeftOut) > 0 {
		fmt.Fprintf(out, "Left out, with no gate: %s.\n", spell.Few(p.LeftOut))
	}
	if len(p.Unreached) > 0 {
		fmt.Fprintf(out, "No gate reaches %d of the test files: %s. Work that breaks them is still green, until you add "+
			"their commands under verify.\n", len(p.Unreached), spell.Few(p.Unreached))
	}
	if len(p.Lacks) > 0 {
		fmt.Fprintf(out, "Salvage's container lacks %s, so the workflows use the host action.\n", spell.Few(p.Lacks))
	}
}

// LFSAdvice is a clause for a repository that has files in LFS.
const LFSAdvice = "each job in a workflow downloads the LFS files, which counts toward the repository's quota; name " +
	"those that the gates do not need under lfs.fetchexclude in .lfsconfig, or give the step GIT_LFS_SKIP_SMUDGE=1"

// IgnoredAdvice is a clause on those of Salvage's own files that git ignores.
func IgnoredAdvice(paths []string) string {
	top, _, _ := strings.Cut(paths[0], "/")
	return fmt.Sprintf("git ignores %s, which no workflow will then see; use `git add -f`, or end .gitignore with lines "+
		"such as `!/%s`", spell.Few(paths), top)
}

// remoteHost finds the host of a URL, or of an address such as git@host:path.
var remoteHost = regexp.MustCompile(`^(?:\w+://)?(?:[^@/]+@)?([\w.-]+)(?::|/.*/)`)

func hostOf(address string) string {
	if match := remoteHost.FindStringSubmatch(address); match != nil && !strings.HasPrefix(address, ".") {
		return strings.ToLower(match[1])
	}
	return ""
}

// chooseAgent prefers the agent of a configuration that is there already, and then one whose key the user has.
func chooseAgent(root string, getenv func(string) string) agent {
	file, _ := config.ReadFile(config.DefaultFile, []byte(directory{root: root}.text(config.DefaultFile)))
	o, _ := config.Layer(nil, config.CLI, file) // its mistakes are for `salvage check` to report
	choices := slices.DeleteFunc(slices.Clone(agents), func(a agent) bool { return a.Name != o.Agent })
	if len(choices) == 0 {
		choices = agents
	}
	return choices[max(0, slices.IndexFunc(choices, func(a agent) bool { return getenv(a.Key) != "" }))]
}

func create(root, name string, p plan) error {
	var content bytes.Buffer
	if err := templates.ExecuteTemplate(&content, path.Base(name)+".tmpl", p); err != nil {
		return err
	}
	file := filepath.Join(root, name)
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	f, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = f.Write(content.Bytes())
	if err = errors.Join(err, f.Close()); err != nil {
		// A half-written file would be kept by the next try.
		return errors.Join(err, os.Remove(file))
	}
	return nil
}

func nextSteps(p plan, kept []string, hasKey bool) (steps []string) {
	if !slices.Contains(kept, config.DefaultFile) {
		if len(p.Gates) == 0 {
			steps = append(steps, "Under verify in "+config.DefaultFile+", write the commands that check this project.\n"+
				"None was found, and without one no work is ever green.")
		}
		if len(kept) > 0 {
			steps = append(steps, "Move the options of the workflows that were kept into "+config.DefaultFile+".\n"+
				"Until then their inputs beat the file, and it supplies what they leave out.")
		}
	}
	check := "Run `salvage check`. It tries the setup and the gates, and starts no agent."
	if !hasKey {
		check += fmt.Sprintf("\nFirst set %s or log in to %s, or name another agent in %s.",
			p.Agent.Key, p.Agent.Name, config.DefaultFile)
	}
	return append(steps,
		"Write your tasks in "+path.Dir(taskFiles)+"/, one Markdown file each.",
		check,
		"To try a task here, run `salvage run`. Its work goes to a local branch, and your checkout stays as it is.",
		"In both workflows, replace "+owner+" with the account that hosts the Salvage action.",
		"Add the repository secret "+p.Agent.Key+":\nSettings > Secrets and variables > Actions",
		"Turn on \"Allow GitHub Actions to create and approve pull requests\":\n"+
			"Settings > Actions > General > Workflow permissions",
		"Push these files to the default branch. Then start Salvage from the Actions tab, or wait for 02:17 UTC.",
	)
}
