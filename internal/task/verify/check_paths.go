package verify

import (
	"context"
	"slices"
	"strings"

	"salvage/internal/text/glob"
	"salvage/internal/text/spell"
)

// sensitive are the files that decide what checks the work, who reviews it, and what later agents are told. They are in
// lower case.
var sensitive = []string{
	"/.github/{workflows,actions}/", "/.gitlab-ci.yml", "/.{circleci,buildkite,ci}/", "/.travis.yml", "jenkinsfile",
	"/{azure,bitbucket}-pipelines.y{,a}ml", "/{.drone,.woodpecker,.cirrus,.appveyor,appveyor}.y{,a}ml",
	"/.{woodpecker,gitlab/ci,gitea/workflows,forgejo/workflows}/",
	"/.salvage/", "codeowners",
	"{agent,agents,claude,gemini}{,.local,.override}.md", ".{cursor,windsurf,cline}rules", ".aider.conf.yml",
	".{agents,claude,codex,gemini,opencode,cursor,clinerules,windsurf,roo,junie}/", "/.kiro/steering/",
	"/.github/{copilot-instructions.md,{instructions,agents,prompts,skills}/*}", "opencode.json{,c}", ".mcp.json",
}

// sensitiveFiles names the changes to such files.
func sensitiveFiles(_ context.Context, v *verified) (string, error) {
	return v.changedPaths(func(path string) bool {
		isPageOfManual := glob.Match([]string{"docs/**/{agent,agents,claude,gemini}.md"}, path) // instructions have capitals
		return glob.Match(sensitive, strings.ToLower(path)) && !isPageOfManual
	}), nil
}

// outsidePaths names the changes that allowed_paths does not allow. A plain name starts at the root, since whoever
// allows `src` does not mean `.github/src`.
func outsidePaths(_ context.Context, v *verified) (string, error) {
	allowed := slices.Clone(v.Task.AllowedPaths)
	for i, name := range allowed {
		if !strings.ContainsAny(name, "*?") {
			allowed[i] = "/" + strings.TrimPrefix(strings.TrimPrefix(name, "./"), "/")
		}
	}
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
