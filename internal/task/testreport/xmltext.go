package testreport

import (
	"bufio"
	"bytes"
	"io"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// escapeStandIn takes the place of the escape character, which XML forbids, so that colours can be removed whole.
const escapeStandIn = '\x7f'

func restoreEscapes(text string) string {
	return strings.ReplaceAll(text, string(escapeStandIn), "\x1b")
}

var (
	latin1      = regexp.MustCompile(`(?i)^<\?xml[^>]*encoding=["'](iso-8859-1|latin-?1|windows-1252|cp1252)["']`)
	declaration = regexp.MustCompile(`^\s*<\?xml[^>]*>`)
)

// xmlText is a report as encoding/xml accepts it: in valid UTF-8, with no declaration, and without the control
// characters that runners copy from a test's output.
type xmlText struct{ *bufio.Reader }

func newXMLText(file io.Reader) xmlText {
	raw := bufio.NewReader(file)
	start, _ := raw.Peek(200)
	charset := unicode.UTF8
	switch {
	case bytes.HasPrefix(start, []byte("<\x00")):
		charset = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case bytes.HasPrefix(start, []byte("\x00<")):
		charset = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case latin1.Match(start):
		charset = charmap.Windows1252
	}
	decoded := transform.Chain(unicode.BOMOverride(charset.NewDecoder()), unicode.UTF8.NewDecoder())
	text := bufio.NewReader(transform.NewReader(raw, decoded))
	start, _ = text.Peek(200)
	_, _ = text.Discard(len(declaration.Find(start)))
	return xmlText{text}
}

// ReadByte is the only method that encoding/xml calls.
func (x xmlText) ReadByte() (byte, error) {
	c, err := x.Reader.ReadByte()
	if c == '&' {
		c = x.controlReference()
	}
	switch {
	case c == '\x1b':
		c = escapeStandIn
	case c < ' ' && c != '\n' && c != '\r' && c != '\t':
		c = ' '
	}
	return c, err
}

// controlReference reads the rest of a reference to a control character, or else leaves the ampersand as it is.
func (x xmlText) controlReference() byte {
	next, _ := x.Peek(len("#x001b;"))
	reference, _, ended := bytes.Cut(next, []byte(";"))
	if !ended || !bytes.HasPrefix(reference, []byte("#")) {
		return '&'
	}
	digits, base := string(reference[1:]), 10
	if strings.HasPrefix(digits, "x") {
		digits, base = digits[1:], 16
	}
	code, err := strconv.ParseUint(digits, base, 5)
	if err != nil {
		return '&'
	}
	_, _ = x.Discard(len(reference) + 1)
	return byte(code)
}
