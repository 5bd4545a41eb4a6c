package testreport

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"salvage/internal/work"
)

var (
	errNotJUnit = errors.New("is not JUnit XML")
	errCut      = errors.New("is cut off or malformed")
)

// junitElement is a testcase element.
type junitElement struct {
	Class   string `xml:"classname,attr"`
	Name    string `xml:"name,attr"`
	Status  string `xml:"status,attr"`
	Skipped *struct {
		Type string `xml:"type,attr"`
	} `xml:"skipped"`
	Failure junitFailure `xml:"failure"`
	Error   junitFailure `xml:"error"`
}

// junitFailure is the first failure element of a case, or its first error element.
type junitFailure struct {
	found           bool
	summary, detail string
}

func (f *junitFailure) UnmarshalXML(d *xml.Decoder, start xml.StartElement) error {
	var text string
	err := d.DecodeElement(&text, &start)
	*f = cmp.Or(*f, junitFailure{true, attribute(start, "message"), restoreEscapes(strings.TrimSpace(text))})
	return err
}

// junitCase is what such an element says.
type junitCase struct {
	class, name string
	status      work.TestStatus
	junitFailure
}

// readJUnit takes in the tests of one report. Those before an error are kept.
func (r *Results) readJUnit(file io.Reader) error {
	d := xml.NewDecoder(newXMLText(file))
	// Entities that XML itself does not define stay as they are written.
	d.Strict = false
	// open has the name of each open element that is a suite, and "" for any other.
	var open []string
	found := false
	for {
		token, err := d.Token()
		switch {
		case errors.Is(err, io.EOF) && found:
			return nil
		case err != nil || len(open) > maxDepth:
			return errCut
		}
		switch e := token.(type) {
		case xml.StartElement:
			if !found && e.Name.Local != "testsuites" && e.Name.Local != "testsuite" {
				return errNotJUnit
			}
			found = true
			switch e.Name.Local {
			case "testcase":
				c, err := readCase(d, e)
				if err != nil {
					return errCut
				}
				r.addCase(c, open)
			case "testsuite":
				open = append(open, r.name(attribute(e, "name")))
			default:
				open = append(open, "")
			}
		case xml.EndElement:
			open = open[:len(open)-1]
		}
	}
}

func attribute(e xml.StartElement, name string) string {
	for _, a := range e.Attr {
		if a.Name.Local == name {
			return restoreEscapes(a.Value)
		}
	}
	return ""
}

// readCase reads to the end of a testcase element.
func readCase(d *xml.Decoder, start xml.StartElement) (junitCase, error) {
	var e junitElement
	err := d.DecodeElement(&e, &start)
	c := junitCase{restoreEscapes(e.Class), restoreEscapes(e.Name), work.TestPassed, cmp.Or(e.Failure, e.Error)}
	isToDo := e.Skipped != nil && e.Skipped.Type == "todo"
	switch {
	case c.found && !isToDo:
		c.status = work.TestFailed
	case e.Skipped != nil || slices.Contains([]string{"notrun", "disabled", "skipped"}, e.Status):
		c.status = work.TestSkipped
	}
	return c, err
}

func (r *Results) addCase(c junitCase, suites []string) {
	group := c.class
	switch c.class {
	case c.name:
		group = ""
	// Node gives every test the class "test".
	case "", "test":
		group = strings.Join(slices.DeleteFunc(slices.Clone(suites), func(s string) bool { return s == "" }), within)
	}
	switch {
	case c.status == work.TestFailed && c.standsForFile():
		r.unbuilt = true
	// This is gotestsum's entry for a package.
	case c.status == work.TestFailed && c.name == "TestMain" && c.class == "":
		if slices.ContainsFunc(strings.Split(c.detail, "\n"), func(l string) bool { return goUnbuilt([]byte(l)) }) {
			r.unbuilt = true
		} else {
			r.incomplete("package %s failed outside its tests", r.name(group))
		}
	default:
		r.addFiled(join(group, cmp.Or(c.name, "test")), c.status, c.message())
	}
}

// standsForFile reports whether a failure is how pytest, Node, Vitest or jest-junit tell of a file that did not load.
func (c junitCase) standsForFile() bool {
	node := c.class == "test" && c.summary == "test failed"
	vitest := c.class == c.name && !strings.Contains(c.name, " ")
	return c.summary == "collection failure" || c.class == "Test suite failed to run" ||
		(node || vitest) && scriptFile.MatchString(c.name)
}

// message leads with the summary, unless that is gotestsum's bare "Failed" or the detail begins with it too.
func (c junitCase) message() string {
	summary, _, _ := strings.Cut(c.summary, "\n")
	detail, _, _ := strings.Cut(c.detail, "\n")
	if summary == "Failed" && detail != "" || strings.Contains(detail, summary) {
		return c.detail
	}
	return c.summary + "\n" + c.detail
}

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
