# The parts of an Agent Client Protocol server. All that it is sent goes to $HOME/heard.

# take reads a message, and remembers a request's id for the answer.
take() {
  IFS= read -r line || exit 0
  echo "$line" >>"$HOME/heard"
  if [[ $line =~ \"id\":([0-9]+),\"method\" ]]; then id=${BASH_REMATCH[1]}; fi
}
answer() { echo '{"jsonrpc":"2.0","id":'"$id"',"result":'"$1"'}'; }
refuse() { echo '{"jsonrpc":"2.0","id":'"$id"',"error":{"code":'"$1"',"message":"'"$2"'"'"$3"'}}'; }
request() { echo '{"jsonrpc":"2.0","id":"r","method":"'"$1"'","params":{"sessionId":"talk/1"'"$2"'}}'; }
update() {
  echo '{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"'"${SESSION:-talk/1}"'",'\
'"update":{"sessionUpdate":"'"$1"'"'"$2"'}}}'
}

hello() {
  take
  answer '{"protocolVersion":1,"agentInfo":{"name":"'"$NAME"'","version":"1"},"agentCapabilities":{'"${CAN-\"loadSession\":true}"'}}'
}
# begin goes as far as the prompt.
begin() { hello; take; answer '{"sessionId":"talk/1"}'; take; }
chunk() { update agent_message_chunk ',"content":{"type":"text","text":"'"$1"'"}'; }
tool() { update tool_call ',"toolCallId":"'"$1"'","kind":"execute","status":"pending","title":"'"$2"'"'; }
output() {
  update tool_call_update ',"toolCallId":"'"$1"'","status":"'"$2"'",'\
'"content":[{"type":"content","content":{"type":"text","text":"'"$3"'"}}]'
}
cost() { update usage_update ',"used":1,"size":9,"cost":{"currency":"USD","amount":'"$1"'}'; }
stop() { answer '{"stopReason":"'"${1:-end_turn}"'"'"$2"'}'; }
# listen waits for the end of its input, and ends its turn when it is cancelled.
listen() { while take; do [[ $line != *session/cancel* ]] || { cost 0.25; stop cancelled; }; done; }
