package forge

import "time"

// Hurry shortens the waits between tries, except those that GitHub asks for.
func (c *Client) Hurry() { c.api.delay = time.Millisecond }
