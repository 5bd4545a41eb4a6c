package preset

// ACP is any server of the Agent Client Protocol, which package acp talks to. It gives its usage when its turn ends, if
// at all, and that is too late for a budget. The server may be opencode, whose sub-agents show only in its log.
var ACP = &Preset{Name: "acp", AnnouncesTools: true, OpaqueIDs: true, subAgents: opencodeLog}
