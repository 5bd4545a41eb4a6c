package worktree

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// readers is how many workers read from the worktree. A few keep the file system busy.
func readers() int { return min(runtime.GOMAXPROCS(0), 4) }

// inParallel does a number of things side by side.
func inParallel(workers, count int, do func(i int)) {
	var group sync.WaitGroup
	var taken atomic.Int64
	for range min(workers, count) {
		group.Go(func() {
			for i := taken.Add(1); i <= int64(count); i = taken.Add(1) {
				do(int(i - 1))
			}
		})
	}
	group.Wait()
}
