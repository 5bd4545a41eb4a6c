package work

// Tests counts the tests of one gate. Failures names the first of those that failed, and is never null.
type Tests struct {
	Passed   int      `json:"passed"`
	Failed   int      `json:"failed"`
	Skipped  int      `json:"skipped"`
	Failures []string `json:"failures"`
}

// TestStatus is how one test ended. The zero TestStatus is that of a test that did not run.
type TestStatus int8

// The statuses of a test, from the least to the most telling.
const (
	TestSkipped TestStatus = iota + 1
	TestPassed
	TestFailed
)

// TestFailure is a test that failed, with its own message.
type TestFailure struct {
	Name    string `json:"name"`
	Message string `json:"message,omitempty"`
	// OnBase says that it fails on the base too.
	OnBase bool `json:"on_base,omitempty"`
}
