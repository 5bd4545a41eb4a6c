package logs

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"salvage/internal/text/redact"
)

func capture(path, text string) (tail string, err error) {
	secrets := redact.New(secret)
	c := NewCapture(secrets, path, NewConsole(io.Discard, secrets, Options{}).Relay())
	if _, err := io.WriteString(c, text); err != nil {
		return "", fmt.Errorf("a write failed: %w", err)
	}
	err = c.Close()
	return c.Tail(), err
}

func TestStoredLog(t *testing.T) {
	head, end := strings.Repeat(".", fileHead-3), strings.Repeat(",", fileEnd)
	for name, c := range map[string]struct{ text, want string }{
		"short":     {"a " + secret + "\n", "a ***\n"},
		"just fits": {head + secret + end, head + "***" + end},
		"capped":    {head + secret + "12345" + end, head + "***\n[this log is capped: 5 bytes were dropped here]\n" + end},
	} {
		path := filepath.Join(t.TempDir(), "new", "log")
		if _, err := capture(path, c.text); err != nil {
			t.Fatal(err)
		}
		if stored, _ := os.ReadFile(path); string(stored) != c.want {
			t.Errorf("%s: stored %d bytes, want %d", name, len(stored), len(c.want))
		}
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("%s: %v, %v", name, info, err)
		}
	}
}

func TestALogThatCannotBeStoredStopsNothing(t *testing.T) {
	paths := []string{t.TempDir()}
	if runtime.GOOS == "linux" {
		paths = append(paths, "/dev/full")
	}
	for _, path := range paths {
		if tail, err := capture(path, "still here\n"); tail != "still here" || err == nil {
			t.Errorf("%s: tail %q, error %v", path, tail, err)
		}
	}
}

func TestTail(t *testing.T) {
	dots := strings.Repeat(".", tailBytes-10)
	for name, c := range map[string]struct{ text, want string }{
		"empty":   {"", ""},
		"cleaned": {"\x1b[31mred\x1b[0m\r\n\xff\n\n", "red\n\ufffd"},
		"many lines": {
			strings.Repeat("old\n", 9000) + strings.Repeat("new\n", tailLines), strings.Repeat("\nnew", tailLines)[1:],
		},
		"masked before cut": {secret + dots, "***" + dots},
		"one long line":     {dots + dots + "end", "…" + strings.Repeat(".", tailBytes-6) + "end"},
	} {
		if got, _ := capture("", c.text); got != c.want {
			t.Errorf("%s: got %.80q (%d bytes), want %.80q (%d)", name, got, len(got), c.want, len(c.want))
		}
	}
}

// BenchmarkCapture sends 1 GiB down the whole path, from a pipe to the file, the tail and the console.
func BenchmarkCapture(b *testing.B) {
	secrets := redact.New()
	for i := range 10 {
		secrets.Add(fmt.Sprint(i, secret[:7+i]))
	}
	for name, unit := range map[string]string{
		"one-line": "x", "short-lines": "y\n", "log-lines": "ok  \texample.test/parser\t0.012s\n",
	} {
		b.Run(name, func(b *testing.B) {
			block := []byte(strings.Repeat(unit, 64<<10/len(unit)))
			b.SetBytes(1 << 30)
			for b.Loop() {
				r, w, err := os.Pipe()
				if err != nil {
					b.Fatal(err)
				}
				go func() {
					defer w.Close()
					for range 1 << 30 / len(block) {
						_, _ = w.Write(block)
					}
				}()
				c := NewCapture(secrets, filepath.Join(b.TempDir(), "log"), NewConsole(io.Discard, secrets, Options{}).Relay())
				_, _ = io.Copy(c, r)
				c.Close()
				r.Close()
			}
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			b.ReportMetric(float64(memory.Sys)/1e6, "MB-from-OS")
		})
	}
}
