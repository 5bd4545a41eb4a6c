//go:build !slow

package slow

// Enabled says whether the slow tests run.
const Enabled = false
