package preset

import "salvage/internal/agent/price"

// Tokens adds counts from an untrusted stream, each held to a range in which no sum of them overflows.
func Tokens(counts ...int64) (sum int64) {
	for _, n := range counts {
		sum += min(max(n, 0), 1<<40)
	}
	return sum
}

// tally adds up the tokens of messages that are each reported several times, with counts that grow.
type tally struct {
	total  int64
	recent []tallied
	// kinds says how the total is made up. A message that came twice counts twice.
	kinds price.Tokens
}

type tallied struct {
	id            string
	input, output int64
}

func (t *tally) add(id string, input, output int64) {
	const remembered = 256
	i := len(t.recent) - 1
	for i >= 0 && (id == "" || t.recent[i].id != id) {
		i--
	}
	if i < 0 {
		t.recent = append(t.recent[max(0, len(t.recent)-remembered+1):], tallied{id: id})
		i = len(t.recent) - 1
	}
	m := &t.recent[i]
	t.total += max(0, input-m.input) + max(0, output-m.output)
	m.input, m.output = max(m.input, input), max(m.output, output)
}
