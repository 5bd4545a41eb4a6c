package agent

import (
	"time"

	"salvage/internal/agent/guard"
	"salvage/internal/agent/preset"
	"salvage/internal/agent/provider"
	"salvage/internal/agent/proxy"
	"salvage/internal/machine/proc"
	"salvage/internal/text/spell"
	"salvage/internal/work"
)

// wire is what the watcher knows from the proxy. Its zero value is that of a run without one.
type wire struct {
	proxy.Seen
	// began is when the first call was noticed.
	began time.Time
	// mute is true for an agent with `streams: false`, once the wire shows what it does.
	mute bool
	// awaited is a failure whose reset the agent is taken to be waiting for.
	awaited *proxy.Failure

	toldRefused               int
	toldUncounted, toldUnused bool
}

// readWire adds what the proxy has seen to the facts. It needs the activity's lock.
func (w *watcher) readWire() {
	if w.job.proxy == nil {
		return
	}
	a, f, on := w.stream.activity, &w.facts, &w.wire
	on.Seen = w.job.proxy.Seen()
	if on.Calls > 0 && on.began.IsZero() {
		// Until then it may have another way to its model, and its silence says nothing.
		on.began, on.mute, w.job.Limits.Streams = f.Now, !w.job.Limits.Streams, true
	}
	if on.mute {
		w.output = guard.Latest(w.output, on.began)
		// Between replies it may be running a tool, or be waiting for a reply that is not streamed.
		if on.Streaming == 0 {
			f.Tool = f.Now
		}
	}
	a.worked, w.output = guard.Latest(a.worked, on.Output), guard.Latest(w.output, on.Output)
	if on.Output.After(a.retries.since) && a.retries.until.IsZero() {
		a.retries.end()
	}
	f.Progress, f.Spent = guard.Latest(f.Progress, w.output), w.job.Spent.Plus(w.usage(a.usage))

	if on.awaited != nil && on.Output.After(on.awaited.At) {
		on.awaited = nil
	}
	if on.awaited != nil && on.awaited.Resets.After(w.retries.until) {
		w.retries = retries{
			since: f.Now, before: max(on.Waited, w.retries.total(f.Now)),
			notice: a.brief(on.awaited.Text), until: on.awaited.Resets, cause: on.awaited.Report,
		}
	}
}

// usage is the agent's own, with the wire's tokens in place of its count. Both count the same calls, so they are never
// added. Its count stands only if that is greater and the wire may have missed something: it may be an estimate.
func (on *wire) usage(p *preset.Preset, own work.Usage) work.Usage {
	complete := p.OneProvider && on.Uncounted == 0
	if tokens := on.Usage(); tokens != nil && (complete || *tokens >= valueOf(own.Tokens)) {
		own.Tokens = new(*tokens)
	}
	return own
}

// excuseStall asks whether the provider is the reason for a stall. Only now is that asked: before, the call that
// failed may have been a side matter, or the agent may have gone on with another model.
func (w *watcher) excuseStall(stall guard.Decision) ending {
	f, on, l := &w.facts, &w.wire, w.job.Limits
	if on.mute {
		stall.Detail = "no progress for " + spell.Roughly(f.Quiet()) + ", and no output from its model"
	}
	w.stream.activity.Lock()
	failure, found := on.Failure, provider.Blame(w.evidence(), f.Now)
	w.stream.activity.Unlock()
	if failure == nil || found.Kind == work.ConversationFault {
		return ending{Decision: stall}
	}
	longPause := failure.Resets.Sub(failure.At) > min(longestBackoff, l.Stall/2)
	if longPause && failure.Resets.After(f.Now) && !w.final.Stop() {
		on.awaited = failure
		w.readStream()
		return w.judgeWait()
	}
	// An agent that has long stopped trying is not held up by its provider.
	if f.Since(guard.Latest(failure.At, failure.Resets)) > l.Stall/4*3 {
		return ending{Decision: stall}
	}
	return providerError("the provider failed: "+w.stream.activity.brief(failure.Text), failure.Report)
}

// mentionWire says, once each, what the user could not guess from the agent's own output.
func (w *watcher) mentionWire(last bool) {
	on, console := &w.wire, w.job.Console
	for ; on.toldRefused < len(on.Refused); on.toldRefused++ {
		console.Say("the model proxy refused %s", w.stream.activity.brief(on.Refused[on.toldRefused]))
	}
	if on.Uncounted > 0 && w.job.Limits.MaxTokens > 0 && !on.toldUncounted {
		on.toldUncounted = true
		console.Warn("the provider reported no usage for a reply, which max_tokens therefore does not count")
	}
	overdue := last || proc.Awake(w.facts.Started) > 2*time.Minute
	if w.job.proxy != nil && on.Calls == 0 && overdue && !on.toldUnused {
		on.toldUnused = true
		console.Warn("The proxy shows no progress and counts no tokens, since %s.", proxyIgnored)
	}
}

const proxyIgnored = "no model call has come to the proxy, and the agent's key is good nowhere else: have it use " +
	"ANTHROPIC_BASE_URL, OPENAI_BASE_URL or GOOGLE_GEMINI_BASE_URL, or set model_proxy to false"
