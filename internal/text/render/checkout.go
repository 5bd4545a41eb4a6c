package render

// setAside comes before a command that git would refuse while rescued work lies in the checkout.
func (v view) setAside() string {
	if v.InCheckout == nil || v.InCheckout.Committed {
		return ""
	}
	return "git stash --include-untracked && "
}

// Take is the command that brings green work from the user's own repository into their checkout, or "" if it is there.
func (v view) Take() string {
	switch c := v.InCheckout; {
	case c == nil:
		return CommandLine("merge", v.Task.Name, v.Links.MergeFlags)
	case c.Committed:
		return ""
	case c.Carried:
		return v.setAside() + "git switch " + ShellWord(v.Task.Branch())
	}
	return "git restore --staged --source=" + v.Commit() + " :/"
}
