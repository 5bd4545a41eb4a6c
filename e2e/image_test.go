//go:build e2e

package e2e

import (
	"testing"

	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

const addon = `#include <node_api.h>
#include <string>

NAPI_MODULE_INIT() {
  napi_value answer;
  napi_create_int32(env, std::stoi("42"), &answer);
  return answer;
}
`

// With no network, node-gyp cannot fetch headers, nor venv a pip.
func TestTheSeparateUserBuildsAnAddonAndInstallsTools(t *testing.T) {
	t.Parallel()
	r := newRunner(t, onAnIsland, hub.Files{
		".gitignore":         "node_modules/\nbuild/\n.venv/\n",
		"addon/package.json": `{"name": "addon", "version": "1.0.0", "bin": {"answer": "answer.js"}}`,
		"addon/binding.gyp":  `{"targets": [{"target_name": "addon", "sources": ["addon.cc"]}]}`,
		"addon/addon.cc":     addon,
		"addon/answer.js":    "#!/usr/bin/env node\nconsole.log('the answer is', require('./build/Release/addon'));\n",
	})
	r.main(stage.Inputs{
		"setup": `test "$(id -u)" != 0
			npm install --global --install-links --offline ./addon
			python -m venv .venv
			corepack enable`,
		"command": writes(fixed), "clean_verify": "false", "prove": "false", "base_check": "off",
		"verify": "answer\n.venv/bin/pip --version\ncommand -v pnpm pip\ncurl --version\nssh -V\nnode --test",
	}).exits(work.ExitOK)
	wantText(t, wantDraft(t, r.hub, "fix").Body, "the answer is 42", "/.local/bin/pnpm")
	r.wantOwned()
}
