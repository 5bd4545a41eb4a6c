package model

import (
	"maps"
	"net/http"
	"slices"
)

// anthropic answers Claude Code and opencode, which spell their shell tool differently.
func (a *answer) anthropic() {
	fresh, cached, output := a.usage()
	usage := object{
		"input_tokens": fresh, "cache_read_input_tokens": cached, "cache_creation_input_tokens": 0,
		"output_tokens": min(1, output),
	}
	message := object{
		"id": a.id("msg"), "type": "message", "role": "assistant", "model": a.Model,
		"usage": usage, "content": []object{}, "stop_reason": nil,
	}
	input := a.arguments(object{"command": a.Shell, "description": "Run the scripted command"})
	call := object{"type": "tool_use", "id": a.id("toolu"), "name": "Bash", "input": object{}}
	if slices.Contains(a.toolNames(), "bash") {
		call["name"] = "bash"
	}
	if a.Tool != "" {
		call["name"], input = a.Tool, a.arguments(object{})
	}
	stop := "end_turn"
	if a.calls() {
		stop = "tool_use"
	}
	if a.Refuses {
		stop = "refusal"
	}

	// Claude Code asks without a stream after one has broken.
	if !a.Stream {
		if a.Hang != 0 {
			a.hang("")
		}
		content := []object{{"type": "text", "text": a.text()}}
		call["input"] = input
		if a.calls() {
			content = append(content, call)
		}
		usage["output_tokens"] = output
		maps.Copy(message, object{"content": content, "stop_reason": stop})
		a.report(fresh + cached + output)
		a.json(http.StatusOK, message)
		return
	}

	a.report(fresh + cached + min(1, output))
	a.event("message_start", object{"message": message})
	index := 0
	if a.speaks() {
		a.event("content_block_start", object{"index": index, "content_block": object{"type": "text", "text": ""}})
		a.say("event: ping\ndata: {\"type\":\"ping\"}", func(word string) {
			a.event("content_block_delta", object{"index": index, "delta": object{"type": "text_delta", "text": word}})
		})
		a.event("content_block_stop", object{"index": index})
		index++
	}
	if a.calls() {
		a.event("content_block_start", object{"index": index, "content_block": call})
		a.event("content_block_delta", object{
			"index": index, "delta": object{"type": "input_json_delta", "partial_json": encode(input)},
		})
		a.event("content_block_stop", object{"index": index})
	}
	a.report(fresh + cached + output)
	a.event("message_delta", object{"delta": object{"stop_reason": stop}, "usage": object{"output_tokens": output}})
	a.event("message_stop", object{})
}

// openAI answers Codex.
func (a *answer) openAI() {
	a.event("response.created", object{"response": object{"id": a.id("resp")}})
	if a.speaks() {
		item := object{"type": "message", "role": "assistant", "id": a.id("msg"), "content": []object{}}
		a.event("response.output_item.added", object{"output_index": 0, "item": item})
		a.say(": ping", func(word string) {
			a.event("response.output_text.delta", object{
				"item_id": a.id("msg"), "output_index": 0, "content_index": 0, "delta": word,
			})
		})
		item["content"] = []object{{"type": "output_text", "text": a.text()}}
		a.event("response.output_item.done", object{"output_index": 0, "item": item})
	}
	if a.Shell != "" {
		arguments := encode(a.arguments(object{"cmd": a.Shell}))
		item := object{"type": "function_call", "call_id": a.id("call"), "name": "exec_command", "arguments": arguments}
		// A model that Codex knows is offered only a tool that runs JavaScript, from which the others are called.
		if !slices.Contains(a.toolNames(), "exec_command") {
			item = object{
				"type": "custom_tool_call", "call_id": a.id("call"), "name": "exec",
				"input": "text(await tools.exec_command(" + arguments + "))",
			}
		}
		a.event("response.output_item.done", object{"item": item})
	}
	if a.Refuses {
		a.event("response.incomplete", object{"response": object{"incomplete_details": object{"reason": "content_filter"}}})
		return
	}
	fresh, cached, output := a.usage()
	a.report(fresh + cached + output)
	a.event("response.completed", object{"response": object{"id": a.id("resp"), "usage": object{
		"input_tokens": fresh + cached, "input_tokens_details": object{"cached_tokens": cached},
		"output_tokens": output, "output_tokens_details": object{"reasoning_tokens": 0},
		"total_tokens": fresh + cached + output,
	}}})
}

// gemini answers Gemini CLI. Its events have no names.
func (a *answer) gemini() {
	if a.speaks() {
		a.say(": ping", func(word string) {
			a.send("data: " + encode(object{"candidates": []object{candidate(object{"text": word})}}))
		})
	}
	last := object{"text": ""}
	if a.Shell != "" {
		last = object{"functionCall": object{"name": "run_shell_command", "args": a.arguments(object{"command": a.Shell})}}
	}
	a.send("data: " + encode(a.geminiEnd(last)))
}

func (a *answer) geminiEnd(part object) object {
	last := candidate(part)
	last["finishReason"] = "STOP"
	if a.Refuses {
		last["finishReason"] = "SAFETY"
	}
	fresh, cached, output := a.usage()
	a.report(fresh + cached + output)
	return object{"candidates": []object{last}, "usageMetadata": object{
		"promptTokenCount": fresh + cached, "cachedContentTokenCount": cached,
		"candidatesTokenCount": output, "totalTokenCount": fresh + cached + output,
	}}
}

func candidate(part object) object {
	return object{"content": object{"role": "model", "parts": []object{part}}}
}
