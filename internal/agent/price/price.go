// Package price estimates what tokens cost, from the list prices in the library catwalk.
package price

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"charm.land/catwalk/pkg/catwalk"
	"charm.land/catwalk/pkg/embedded"
)

// Tokens are counted by kind, since a cached token costs a fiftieth of one that the model writes.
type Tokens struct{ Fresh, CacheRead, CacheWrite, Output int64 }

// Inclusive returns the tokens of a provider that counts the cached ones inside the input.
func Inclusive(input, cached, output int64) Tokens {
	return Tokens{Fresh: max(0, input-cached), CacheRead: cached, Output: output}
}

// Plus adds two counts.
func (t Tokens) Plus(u Tokens) Tokens {
	return Tokens{t.Fresh + u.Fresh, t.CacheRead + u.CacheRead, t.CacheWrite + u.CacheWrite, t.Output + u.Output}
}

// Sample is some of a run's tokens, by model. Those of a model that was not named are under "".
type Sample map[string]Tokens

// Add counts more tokens of a model. The names come from outside, so few are kept apart.
func (s Sample) Add(model string, t Tokens) {
	const mostModels = 16
	if _, known := s[model]; !known && len(s) >= mostModels {
		model = "too many to name"
	}
	s[model] = s[model].Plus(t)
}

// Estimate returns the dollars that a total of tokens costs, if it is made up like the sample. It returns nil if any
// model in the sample has no price. Usual stands in for a model that was not named.
func (s Sample) Estimate(total int64, usual string) *float64 {
	var dollars, sampled float64
	for name, t := range s {
		count := t.Fresh + t.CacheRead + t.CacheWrite + t.Output
		model, known := find(cmp.Or(name, usual))
		if !known && count > 0 {
			return nil
		}
		read, write := cachePrices(model)
		dollars += float64(t.Fresh)*model.CostPer1MIn + float64(t.CacheRead)*read + float64(t.CacheWrite)*write +
			float64(t.Output)*model.CostPer1MOut
		sampled += float64(count)
	}
	if sampled == 0 {
		return nil
	}
	return new(dollars / 1e6 * (float64(total) / sampled))
}

// cachePrices tells the library's two cached prices apart by their size, since it swaps them from model to model.
// Reading is cheaper than fresh input, and writing is not.
func cachePrices(m catwalk.Model) (read, write float64) {
	read = m.CostPer1MIn
	for _, cached := range []float64{m.CostPer1MInCached, m.CostPer1MOutCached} {
		if cached > 0 {
			read = min(read, cached)
		}
	}
	return read, max(m.CostPer1MIn, m.CostPer1MInCached)
}

// Known reports whether a model has a price.
func Known(model string) bool {
	_, known := find(model)
	return known
}

func find(name string) (catwalk.Model, bool) {
	model, known := models()[plainName(name)]
	return model, known
}

// decoration is what differs between the spellings of one model: a provider before it, and a date after it.
var decoration = regexp.MustCompile(`^.*/|[-@]\d{4}-?\d\d-?\d\d$`)

func plainName(name string) string { return decoration.ReplaceAllString(strings.ToLower(name), "") }

// models are by their plain names. A maker's own price comes before any reseller's, and a price of zero is none.
var models = sync.OnceValue(func() map[string]catwalk.Model {
	makers := []catwalk.InferenceProvider{"anthropic", "openai", "gemini", "xai", "deepseek"}
	all := map[string]catwalk.Model{}
	for _, provider := range embedded.GetAll() {
		for _, model := range provider.Models {
			_, listed := all[plainName(model.ID)]
			if model.CostPer1MIn > 0 && (!listed || slices.Contains(makers, provider.ID)) {
				all[plainName(model.ID)] = model
			}
		}
	}
	return all
})
