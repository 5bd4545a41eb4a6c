package testreport

import (
	"cmp"
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strings"

	"salvage/internal/work"
)

var (
	errNotJUnit = errors.New("is not JUnit XML")
	errCut      = errors.New("is cut off or malformed")
)

// junitCase is a testcase element.
type junitCase struct {
	class, name string
	status      work.TestStatus
	// summary and detail are the message and the text of its first failure.
	summary, detail string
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
	c := junitCase{class: attribute(start, "classname"), name: attribute(start, "name"), status: work.TestPassed}
	if slices.Contains([]string{"notrun", "disabled", "skipped"}, attribute(start, "status")) {
		c.status = work.TestSkipped
	}
	var detail strings.Builder
	inFailure, todo := false, false
	for depth := 1; depth > 0; {
		token, err := d.Token()
		if err != nil || depth > maxDepth {
			return c, errCut
		}
		switch e := token.(type) {
		case xml.StartElement:
			depth++
			switch {
			case depth > 2:
			case e.Name.Local == "skipped":
				todo = attribute(e, "type") == "todo"
				if c.status != work.TestFailed {
					c.status = work.TestSkipped
				}
			case (e.Name.Local == "failure" || e.Name.Local == "error") && c.status != work.TestFailed:
				c.status, c.summary, inFailure = work.TestFailed, attribute(e, "message"), true
			}
		case xml.CharData:
			if inFailure {
				detail.Write(e)
			}
		case xml.EndElement:
			depth--
			inFailure = inFailure && depth > 1
		}
	}
	if todo {
		c.status = work.TestSkipped
	}
	c.detail = restoreEscapes(strings.TrimSpace(detail.String()))
	return c, nil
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
