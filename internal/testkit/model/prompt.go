package model

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// prompt is what the APIs' requests have that matters here.
type prompt struct {
	Model   string
	Stream  bool
	Tools   []tool
	Options struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
	// Input is a text, or a list of items that may bring tools of their own.
	Input json.RawMessage
}

type tool struct {
	Name                        string
	Tools, FunctionDeclarations []tool
	Function                    struct{ Name string }
}

func (p prompt) toolNames() []string {
	var items []tool
	_ = json.Unmarshal(p.Input, &items)
	tools := slices.Clone(p.Tools)
	for _, item := range items {
		tools = append(tools, item.Tools...)
	}
	var names []string
	for i := 0; i < len(tools); i++ {
		names = append(names, tools[i].Name+tools[i].Function.Name)
		tools = slices.Concat(tools, tools[i].Tools, tools[i].FunctionDeclarations)
	}
	return names
}

// earlierTurns gathers the strings of the model's own turns in a request to any of the APIs.
func earlierTurns(body []byte) string {
	var request struct{ Messages, Input, Contents []map[string]any }
	_ = json.Unmarshal(body, &request)
	var said []string
	for _, turn := range slices.Concat(request.Messages, request.Input, request.Contents) {
		kind, _ := turn["type"].(string)
		if turn["role"] == "assistant" || turn["role"] == "model" || strings.HasSuffix(kind, "_call") {
			said = append(said, stringsIn(turn)...)
		}
	}
	return strings.Join(said, "\n")
}

func stringsIn(value any) (found []string) {
	switch value := value.(type) {
	case string:
		return []string{value}
	case []any:
		for _, item := range value {
			found = append(found, stringsIn(item)...)
		}
	case map[string]any:
		delete(value, "cache_control") // it moves on with each request
		for _, name := range slices.Sorted(maps.Keys(value)) {
			found = append(found, stringsIn(value[name])...)
		}
	}
	return found
}
