package agent

// watchFile cannot tell here whether a file was opened.
func watchFile(string) (unopened func() bool) { return func() bool { return false } }
