package plan

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestAQueueGivesEachTaskOnceAndAsSoonAsItsNeedsHaveEnded(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		requests := make([]Request, 1+random.IntN(12))
		for i := range requests {
			requests[i].Task.Name = fmt.Sprint("t", i)
			for range random.IntN(3) { // a need may come later, or not be in the run at all
				requests[i].Task.Needs = append(requests[i].Task.Needs, fmt.Sprint("t", random.IntN(14)))
			}
		}
		queue, given, ended := NewBoard(nil, nil).Queue(requests), map[int]bool{}, map[int]bool{}
		isReady := func(place int) bool {
			for earlier := range place {
				if !ended[earlier] && slices.Contains(requests[place].Task.Needs, fmt.Sprint("t", earlier)) {
					return false
				}
			}
			return !given[place]
		}
		for running := []int(nil); len(ended) < len(requests); {
			for place, found := queue.Next(); found; place, found = queue.Next() {
				if !isReady(place) {
					t.Fatalf("seed %d: task %d came too soon, or twice", seed, place)
				}
				given[place], running = true, append(running, place)
			}
			for place := range requests {
				if isReady(place) || len(running) == 0 {
					t.Fatalf("seed %d: task %d is held back, while %v run", seed, place, running)
				}
			}
			i := random.IntN(len(running))
			queue.End(running[i])
			ended[running[i]] = true
			running = slices.Delete(running, i, i+1)
		}
	}
}
