package worktree

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// inParallel does a number of things side by side. They wait on the file system, which few workers keep busy.
func inParallel(count int, do func(i int)) {
	var group sync.WaitGroup
	var taken atomic.Int64
	for range min(count, runtime.GOMAXPROCS(0), 4) {
		group.Go(func() {
			for i := taken.Add(1); i <= int64(count); i = taken.Add(1) {
				do(int(i - 1))
			}
		})
	}
	group.Wait()
}
