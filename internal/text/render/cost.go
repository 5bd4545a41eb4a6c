package render

import (
	"fmt"

	"salvage/internal/work"
)

// Cost gives a price, and says so if it is not all known: "$1.92", "at least $1.92", "cost unknown".
func Cost(c work.Cost) string {
	price := usage(work.Usage{CostUSD: c.CostUSD})
	switch {
	case c.Runs == 0:
		return "no agent ran"
	case c.Unknown == 0:
		return price
	case c.CostUSD == nil && c.Tokens != nil && c.Runs == 1:
		return usage(c.Usage) + ", cost unknown"
	case c.CostUSD == nil:
		return "cost unknown"
	case c.Runs == 1:
		return fmt.Sprintf("at least $%.2f (the rest is unknown)", *c.CostUSD)
	}
	return fmt.Sprintf("at least $%.2f (the cost of %s is unknown)", *c.CostUSD, count(c.Unknown, "run"))
}

// spending is Cost with the tokens.
func spending(c work.Cost) string {
	if c.Tokens != nil && c.CostUSD != nil {
		return usage(work.Usage{Tokens: c.Tokens}) + ", " + Cost(c)
	}
	return Cost(c)
}
