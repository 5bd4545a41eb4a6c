package work

// InCheckout describes work that was rescued from a person's own checkout, where it still lies.
type InCheckout struct {
	// Committed says that HEAD holds all of it, and Carried that its commit is on another base than it began on.
	Committed, Carried bool
	// Since is set if nothing differs from HEAD. It is where work that was all committed may have begun.
	Since string `mask:"-"`
}
