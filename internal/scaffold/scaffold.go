// Package scaffold writes the workflows and the first task with which a repository starts to use Salvage.
package scaffold

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"text/template"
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

// Init writes a scheduled workflow, the bot's workflow and a sample task under root, and says what to do next.
// It overwrites nothing, and adds no sample to tasks that are there already.
func Init(root string, out io.Writer) error {
	project, known := Detect(root)
	if known {
		fmt.Fprintf(out, "Found a %s project.\n", project.Kind)
	} else {
		fmt.Fprintln(out, "Found no Go, Node, Python or Rust project here.")
	}
	names := []string{nightly, bot}
	if tasks, _ := fs.Glob(os.DirFS(root), taskFiles); len(tasks) == 0 {
		names = append(names, sample)
	}
	for _, name := range names {
		switch err := create(root, name, project); {
		case errors.Is(err, fs.ErrExist):
			fmt.Fprintf(out, "  kept   %s, which exists\n", name)
		case err != nil:
			return fmt.Errorf("write %s: %w", name, err)
		default:
			fmt.Fprintf(out, "  wrote  %s\n", name)
		}
	}
	fmt.Fprintln(out, "\nNext:")
	for i, step := range nextSteps(project) {
		fmt.Fprintf(out, "  %d. %s\n", i+1, strings.ReplaceAll(step, "\n", "\n       "))
	}
	return nil
}

func create(root, name string, project Project) error {
	var content bytes.Buffer
	if err := templates.ExecuteTemplate(&content, path.Base(name)+".tmpl", project); err != nil {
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

func nextSteps(p Project) []string {
	var steps []string
	if len(p.Gates) == 0 {
		steps = append(steps, "Under verify in both workflows, write the commands that check this project. None was found,\n"+
			"and without one no work is ever green.")
	}
	return append(steps,
		"Write your tasks in "+path.Dir(taskFiles)+"/, one Markdown file each.",
		"With ANTHROPIC_API_KEY set, check that the agent and the gates can start:\n"+checkLine(p),
		"In both workflows, replace "+owner+" with the account that hosts the Salvage action.",
		"Add the repository secret ANTHROPIC_API_KEY:\nSettings > Secrets and variables > Actions",
		"Turn on \"Allow GitHub Actions to create and approve pull requests\":\n"+
			"Settings > Actions > General > Workflow permissions",
		"Push these files to the default branch. Then start Salvage from the Actions tab, or wait for 02:17 UTC.",
	)
}

// checkLine needs no escapes: no detected command holds a single quote.
func checkLine(p Project) string {
	line := "salvage check --agent claude"
	if p.Setup != "" {
		line += " --setup '" + p.Setup + "'"
	}
	for _, gate := range p.Gates {
		line += " --verify '" + gate + "'"
	}
	if p.Report != "" {
		line += " --test-reports " + p.Report
	}
	if len(p.Gates) == 0 {
		line += " --verify 'YOUR TEST COMMAND'"
	}
	return line + " '" + taskFiles + "'"
}
