package verify

import (
	"context"
	"strings"

	"salvage/internal/text/glob"
	"salvage/internal/text/spell"
)

// sensitive are the files that decide what checks the work, who reviews it, and what later agents are told. They are in
// lower case.
var sensitive = []string{
	"/.github/{workflows,actions}/", "/.gitlab-ci.yml", "/.{circleci,buildkite,ci}/", "/.travis.yml", "jenkinsfile",
	"/azure-pipelines.yml", "/.salvage/", "codeowners",
	"{agents,claude,gemini}{,.local,.override}.md", ".{claude,codex,gemini,opencode,cursor,clinerules}/",
	".{cursor,windsurf,cline}rules", "/.github/{copilot-instructions.md,instructions/*}", "opencode.json{,c}", ".mcp.json",
}

// sensitiveFiles names the changes to such files.
func sensitiveFiles(_ context.Context, v *verified) (string, error) {
	return v.changedPaths(func(path string) bool {
		isPageOfManual := glob.Match([]string{"docs/**/{agents,claude,gemini}.md"}, path) // instructions have capitals
		return glob.Match(sensitive, strings.ToLower(path)) && !isPageOfManual
	}), nil
}

// outsidePaths names the changes that allowed_paths does not allow.
func outsidePaths(_ context.Context, v *verified) (string, error) {
	allowed := v.Task.AllowedPaths
	return v.changedPaths(func(path string) bool { return len(allowed) > 0 && !glob.Match(allowed, path) }), nil
}

// changedPaths lists the changed paths of some kind, less the task's own file if that only shows its progress.
func (v *verified) changedPaths(isOfKind func(string) bool) string {
	var paths []string
	for _, change := range v.changes.all {
		showsProgress := change.Path == v.Task.File && v.taskFile().onlyShowsProgress()
		if isOfKind(change.Path) && !showsProgress {
			paths = append(paths, change.Path)
		}
	}
	return spell.Few(paths)
}
