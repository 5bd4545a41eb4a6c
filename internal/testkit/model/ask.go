package model

// Ask defines a function for bash, with which a script is an agent that obeys ANTHROPIC_BASE_URL. It takes one turn,
// and prints the whole reply.
const Ask = `ask() (
	body='{"stream":true,"tools":[{"name":"Bash"}]}'
	exec 3<>"/dev/tcp/127.0.0.1/${ANTHROPIC_BASE_URL##*:}"
	printf 'POST /v1/messages HTTP/1.0\r\nX-Api-Key: %s\r\nContent-Length: %d\r\n\r\n%s' \
		"$ANTHROPIC_API_KEY" ${#body} "$body" >&3
	cat <&3
)
`
