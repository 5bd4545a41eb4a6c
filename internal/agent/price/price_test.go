package price

import (
	"math"
	"testing"
)

func TestEstimate(t *testing.T) {
	const million = 1_000_000
	all := Tokens{Fresh: million, CacheRead: million, CacheWrite: million, Output: million}
	for name, c := range map[string]struct {
		sample Sample
		usual  string
		total  int64
		want   float64 // negative for unknown
	}{
		"each kind at its price":   {Sample{"claude-sonnet-4-5-20250929": all}, "", 4 * million, 3 + 0.3 + 3.75 + 15},
		"a provider and no date":   {Sample{"": all}, "Anthropic/claude-sonnet-4-5", 4 * million, 22.05},
		"swapped cache prices":     {Sample{"gpt-5.5": Inclusive(2*million, million, 0)}, "", 2 * million, 5.5},
		"more than the sample":     {Sample{"gemini-2.5-pro": {Output: 10}}, "", million, 10},
		"two models":               {Sample{"gpt-5": {Fresh: million}, "o3": {Fresh: million}}, "", 2 * million, 3.25},
		"an unknown one among two": {Sample{"gpt-5": all, "gpt-99": {Output: 1}}, "gpt-5", million, -1},
		"no model is named":        {Sample{"": all}, "", million, -1},
		"no sample":                {nil, "gpt-5", million, -1},
	} {
		got := c.sample.Estimate(c.total, c.usual)
		if (got == nil) != (c.want < 0) || got != nil && math.Abs(*got-c.want) > 1e-9 {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
