package model

import (
	"net/http"
	"slices"
)

// chat answers in OpenAI's Chat Completions, whose stream has the usage only if the request asks for it.
func (a *answer) chat() {
	fresh, cached, output := a.usage()
	usage := object{
		"prompt_tokens": fresh + cached, "prompt_tokens_details": object{"cached_tokens": cached},
		"completion_tokens": output, "total_tokens": fresh + cached + output,
	}
	reply := func(kind string, usage object, choices ...object) object {
		return object{
			"id": a.id("chatcmpl"), "object": kind, "model": a.Model, "usage": usage,
			"choices": append([]object{}, choices...),
		}
	}
	message, stop := object{"role": "assistant"}, "stop"
	if a.Shell != "" {
		message["tool_calls"], stop = []object{a.chatCall()}, "tool_calls"
	}
	if a.Refuses {
		stop = "content_filter"
	}
	if !a.Stream {
		if a.Hang != 0 {
			a.hang("")
		}
		message["content"] = a.text()
		a.report(fresh + cached + output)
		a.json(http.StatusOK, reply("chat.completion", usage, object{"index": 0, "message": message, "finish_reason": stop}))
		return
	}

	send := func(usage object, choices ...object) {
		a.send("data: " + encode(reply("chat.completion.chunk", usage, choices...)))
	}
	if a.speaks() {
		a.say(": ping", func(word string) { send(nil, object{"index": 0, "delta": object{"content": word}}) })
	}
	send(nil, object{"index": 0, "delta": message})
	send(nil, object{"index": 0, "delta": object{}, "finish_reason": stop})
	if a.Options.IncludeUsage {
		a.report(fresh + cached + output)
		send(usage)
	}
	a.send("data: [DONE]")
}

func (a *answer) chatCall() object {
	name := "run_shell_command"
	if slices.Contains(a.toolNames(), "bash") {
		name = "bash"
	}
	function := object{"name": name, "arguments": encode(a.arguments(object{"command": a.Shell}))}
	return object{"index": 0, "id": a.id("call"), "type": "function", "function": function}
}
