package host

import (
	"fmt"
	"os"
	"strings"

	"github.com/prometheus/procfs"
)

// Leftovers names the processes that earlier steps left running in a directory. It only looks: they are not Salvage's
// to signal. From a container it sees none of the runner's, and without /proc none at all.
func Leftovers(dir string) (names []string) {
	all, _ := procfs.AllProcs() // what cannot be seen is not listed
	stats := map[int]procfs.ProcStat{}
	for _, p := range all {
		stats[p.PID], _ = p.Stat() // it may have ended
	}
	// Process 1 only keeps a job's container alive.
	ancestors := map[int]bool{0: true, 1: true}
	for pid := os.Getpid(); !ancestors[pid]; pid = stats[pid].PPID {
		ancestors[pid] = true
	}
	for _, p := range all {
		cwd, _ := p.Cwd() // another user's cannot be read
		if strings.HasPrefix(cwd+"/", dir+"/") && !ancestors[p.PID] && stats[p.PID].PPID != os.Getpid() {
			names = append(names, fmt.Sprintf("%s (process %d)", stats[p.PID].Comm, p.PID))
		}
	}
	return names
}
