package stage

import (
	"bufio"
	"os"
	"os/exec"
	"regexp"
	"syscall"
	"time"

	"github.com/creack/pty"
	"github.com/hinshun/vt10x"
	"golang.org/x/term"

	"salvage/internal/testkit/repo"
)

// Terminal is the program in a pseudo-terminal, whose screen an emulator draws.
type Terminal struct {
	*Process
	keyboard *os.File
	screen   vt10x.Terminal
	modes    *term.State
}

// InTerminal starts the program in the repository, in the foreground of a terminal of that size.
func (l *Local) InTerminal(columns, rows int, args ...string) *Terminal {
	l.t.Helper()
	keyboard, tty, err := pty.Open()
	if err != nil {
		l.t.Fatal(err)
	}
	l.t.Cleanup(func() { keyboard.Close(); tty.Close() })
	t := &Terminal{keyboard: keyboard, screen: vt10x.New()}
	t.Resize(columns, rows)
	t.modes, _ = term.GetState(int(keyboard.Fd()))
	t.Process = start(l.t, l.Dir, append(l.Env(), "TERM=xterm"), append([]string{"salvage"}, args...), func(c *exec.Cmd) {
		c.Stdin, c.Stdout, c.Stderr, c.SysProcAttr = tty, tty, tty, &syscall.SysProcAttr{Setsid: true, Setctty: true}
	})
	go func() {
		for output := bufio.NewReader(keyboard); t.screen.Parse(output) == nil; {
			continue
		}
	}()
	return t
}

// Resize changes the window's size.
func (t *Terminal) Resize(columns, rows int) {
	t.screen.Resize(columns, rows)
	_ = pty.Setsize(t.keyboard, &pty.Winsize{Cols: uint16(columns), Rows: uint16(rows)})
}

// Type presses keys.
func (t *Terminal) Type(keys string) { _, _ = t.keyboard.WriteString(keys) }

// Shows waits until the screen matches a pattern, and returns its text.
func (t *Terminal) Shows(pattern string) string {
	t.t.Helper()
	for end := time.Now().Add(repo.Patience / 4); time.Now().Before(end); time.Sleep(50 * time.Millisecond) {
		if text := t.screen.String(); regexp.MustCompile(pattern).MatchString(text) {
			return text
		}
	}
	t.t.Fatalf("the screen never matched %s:\n%s", pattern, t.screen.String())
	return ""
}

// IsSound reports whether the terminal has its first modes and screen, and shows its cursor.
func (t *Terminal) IsSound() bool {
	modes, _ := term.GetState(int(t.keyboard.Fd()))
	t.screen.Lock()
	defer t.screen.Unlock()
	return *modes == *t.modes && t.screen.CursorVisible() && t.screen.Mode()&vt10x.ModeAltScreen == 0
}
