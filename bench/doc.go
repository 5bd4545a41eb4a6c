// Package bench measures the built program, on Linux. Each benchmark is one experiment that prints its own figures:
//
//	go test ./bench -run '^$' -benchtime 1x -timeout 30m -bench Finish
//
// docs/performance.md has the method and the current figures.
package bench
