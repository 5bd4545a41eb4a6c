package hub

import (
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
)

// PageIssuesByCursor lists issues as GitHub does in a large repository: links have a cursor and no page number, and
// asking for a later page by its number is refused.
func (h *Hub) PageIssuesByCursor() {
	defer h.lock()()
	h.rules.cursors = true
}

func (h *Hub) pagedByCursor(r *request, all []*topic) reply {
	query := r.URL.Query()
	if number, _ := strconv.Atoi(query.Get("page")); number > 1 {
		return refuse(http.StatusUnprocessableEntity, "Pagination with the page parameter is not supported for large "+
			"datasets, please use cursor based pagination (after/before)")
	}
	cursor := func(t *topic) string { return base64.StdEncoding.EncodeToString(fmt.Append(nil, "cursor:", t.Number)) }
	rest := all[slices.IndexFunc(all, func(t *topic) bool { return cursor(t) == query.Get("after") })+1:]
	answer := paged(h, r, rest, h.issueJSON)
	answer.link = ""
	if shown := len(answer.body.([]object)); shown < len(rest) {
		next := maps.Clone(query)
		next.Set("after", cursor(rest[shown-1]))
		answer.link = fmt.Sprintf(`<%s%s?%s>; rel="next"`, h.URL, r.URL.Path, next.Encode())
	}
	return answer
}
