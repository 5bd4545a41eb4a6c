// Package e2e tests Salvage against real parts that `go test ./...` does not need: GitHub's published API
// descriptions, a container engine, act and the agent CLIs.
//
// Its tests have the build tag e2e. `.ci/run e2e` installs what they need and runs them, as root on Linux.
// Gemini CLI and opencode cost the most to start, so they go through every case only with the tag slow as well.
// A program's output is logged if its test fails, or if SALVAGE_E2E_LOGS is set.
package e2e
