package scan

// events watches nothing, so every scan reads the disk.
type events struct{}

func newEvents() events { return events{} }

func (events) watch(string) bool { return false }
func (events) none() bool        { return false }
func (events) close()            {}
