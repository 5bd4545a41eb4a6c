// Package live keeps a few lines at the foot of a terminal up to date, while other output scrolls above them.
package live

import (
	"io"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
)

const refreshEvery = 250 * time.Millisecond

// View is those lines. What is written to it is printed above them.
type View struct {
	program *tea.Program
	out     io.Writer
	ended   chan struct{}
}

// Start shows the text that lines returns, until Stop.
//
// The view reads no keys and catches no signals. So the terminal's modes stay as they are, Ctrl-C reaches Salvage as
// ever, and there is nothing to put back after a kill.
func Start(out io.Writer, environ []string, lines func() string) *View {
	v := &View{out: out, ended: make(chan struct{})}
	v.program = tea.NewProgram(model(""),
		tea.WithOutput(out), tea.WithEnvironment(environ), tea.WithInput(nil), tea.WithoutSignalHandler(), tea.WithFPS(10))
	go func() {
		defer close(v.ended)
		_, _ = v.program.Run() // the work goes on without a view
	}()
	go func() {
		for {
			select {
			case <-v.ended:
				return
			case <-time.After(refreshEvery):
				v.program.Send(model(lines()))
			}
		}
	}()
	return v
}

// Write takes whole lines.
func (v *View) Write(p []byte) (int, error) {
	select {
	case <-v.ended:
		return v.out.Write(p)
	default:
		v.program.Send(tea.Println(strings.TrimSuffix(string(p), "\n"))())
		return len(p), nil
	}
}

// Stop clears the lines.
func (v *View) Stop() {
	v.program.Send(stop{})
	<-v.ended
}

// model is the text that is shown. A message of the same type replaces it.
type model string

type stop struct{}

func (m model) Init() tea.Cmd { return nil }

func (m model) Update(message tea.Msg) (tea.Model, tea.Cmd) {
	switch message := message.(type) {
	case model:
		return message, nil
	case stop:
		return model(""), tea.Quit
	}
	return m, nil
}

func (m model) View() tea.View {
	view := tea.NewView(string(m))
	view.Cursor, view.DisableBracketedPasteMode = tea.NewCursor(0, strings.Count(string(m), "\n")), true
	return view
}
