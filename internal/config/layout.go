package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// This file knows how other tools lay their task files out:
//
//	specs/001-login/tasks.md               Spec Kit, beside spec.md, plan.md, research.md, contracts/, checklists/
//	openspec/changes/add-login/tasks.md    OpenSpec, beside proposal.md, design.md, specs/
//	.kiro/specs/login/tasks.md             Kiro, beside requirements.md, design.md
//	docs/plans/login.md                    ralphex
//	docs/stories/1.2.login.md              BMAD
//	backlog/tasks/task-12 - Login.md       Backlog.md

// anyCase compiles a pattern for paths with slashes.
func anyCase(pattern string) *regexp.Regexp { return regexp.MustCompile(`(?i)` + pattern) }

var (
	// genericStem matches a file's name that says only what kind of file it is.
	genericStem = anyCase(`^(tasks?|plan|implementation[-_]plan|todo|story|prd|spec|proposal)$`)
	// collection matches a folder that holds many tasks, so that its name says nothing of one.
	collection = anyCase(`^([./]*|\.salvage|docs|tasks?|plans|specs|stories|todo|backlog)$`)
	// background matches the files that describe a feature whose work is listed in another.
	background = anyCase(`/((spec|design|requirements|bugfix|proposal|research|data-model|quickstart)\.md|` +
		`(contracts|checklists)/.+)$`)
	// inFeature matches a file in or below the folder that a tool has made for one feature.
	inFeature = anyCase(`(^|/)(specs|changes)/[^/]+/`)
	// backlogsReadme matches what Backlog.md writes into each of its folders.
	backlogsReadme = anyCase(`(^|/)backlog/(.+/)?readme\.md$`)
	// archived matches the folders to which tools move what is finished.
	archived = anyCase(`(^|/)(changes/archive|plans/completed|backlog/(completed|archive))/`)
)

// Stem returns a file's name less its extension.
func Stem(file string) string {
	base := path.Base(file)
	return cmp.Or(strings.TrimSuffix(base, path.Ext(base)), base)
}

// TaskName returns the name of the task in a file: the file's own or, if that says nothing, its folder's.
func TaskName(file string) string {
	if takesFoldersName(file) {
		return path.Base(path.Dir(file))
	}
	return Stem(file)
}

func takesFoldersName(file string) bool {
	return genericStem.MatchString(Stem(file)) && !collection.MatchString(path.Base(path.Dir(file)))
}

// Siblings lists the other files in which a task file's tool may keep tasks, as paths from that file's folder.
func Siblings(file string) (found []string) {
	patterns := []string{"*" + cmp.Or(path.Ext(file), ".md"), "completed/*.md", "../completed/*.md"}
	if takesFoldersName(file) {
		patterns = append([]string{"../*/" + path.Base(file)}, patterns...)
	}
	folder := path.Dir(file)
	for _, pattern := range patterns {
		start, glob := doublestar.SplitPattern(pattern)
		names, _ := doublestar.Glob(os.DirFS(path.Join(folder, start)), glob, doublestar.WithFilesOnly())
		for _, name := range names {
			found = append(found, path.Join(start, name))
		}
	}
	return found
}

// isNeverATask reports whether a file that a pattern such as **/*.md has found is only for reading.
func isNeverATask(file string) bool {
	return inFeature.MatchString(file) && background.MatchString(file) || backlogsReadme.MatchString(file)
}

// withoutBackground drops from some sorted files those that only describe the tasks.md or plan.md of their folder.
func withoutBackground(files []string) []string {
	lists := map[string]string{} // by folder
	for _, file := range files {
		stem, folder := strings.ToLower(Stem(file)), path.Dir(file)
		if takesFoldersName(file) && (stem == "tasks" || stem == "plan" && lists[folder] == "") {
			lists[folder] = file
		}
	}
	return slices.DeleteFunc(files, func(file string) bool {
		if list := lists[path.Dir(file)]; list != "" && strings.EqualFold(Stem(file), "plan") {
			return list != file
		}
		for folder := path.Dir(file); folder != path.Dir(folder); folder = path.Dir(folder) {
			if lists[folder] != "" {
				return background.MatchString(file[len(folder):])
			}
		}
		return false
	})
}

var (
	errManyInJSON = errors.New("this is a list of tasks in JSON, as in Ralph's prd.json or Task Master's tasks.json, " +
		"which Salvage does not read; give each task a Markdown file, or write them as the numbered sections of one plan")
	// nextObject matches where one object of a list ends and the next begins.
	nextObject = regexp.MustCompile(`\}\s*,?\s*\{`)
)

// holdsManyInJSON reports whether a text is JSON with a list of objects, which an agent would get as one task.
func holdsManyInJSON(file, text string) bool {
	isJSON := strings.HasPrefix(strings.ToLower(path.Ext(file)), ".json") || json.Valid([]byte(text))
	return isJSON && nextObject.MatchString(text)
}
