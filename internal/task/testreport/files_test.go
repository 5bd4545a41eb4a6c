package testreport

import (
	"os/exec"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"salvage/internal/work"
)

func TestJUnit(t *testing.T) {
	const accented = `<testsuite><testcase name="é"/></testsuite>`
	utf16 := func(order unicode.Endianness, bom unicode.BOMPolicy) string {
		text, _ := unicode.UTF16(order, bom).NewEncoder().String(`<?xml version="1.0" encoding="UTF-16"?>` + accented)
		return text
	}
	suite := func(cases string) string { return "<testsuite>" + cases + "</testsuite>" }
	for report, want := range map[string]string{
		"\ufeff" + accented:                                  "pass é",
		utf16(unicode.LittleEndian, unicode.UseBOM):          "pass é",
		utf16(unicode.BigEndian, unicode.IgnoreBOM):          "pass é",
		`<?xml version="1.1" encoding="utf-16"?>` + accented: "pass é",

		`<?xml version="1.0" encoding="ISO-8859-1"?>` + suite("<testcase name='\xe9'/>"): "pass é",
		suite("<testcase name='\x1b[1ma&#x1B;[0m&#0;b\xff'/>"):                           "pass a b\ufffd",
		`<!DOCTYPE x [<!ENTITY e "expanded">]>` + suite(`<testcase name="&e;"/>`):        "pass &e;",

		suite(`<testcase name="a"><flakyFailure/><system-out><error/></system-out></testcase>`): "pass a",
		suite(`<testcase name="a" status="notrun"/><testcase name="b"><error/></testcase>`):     "skip a; fail b",
		suite(`<testcase name="a"><skipped/><error/></testcase>`):                               "fail a",

		`<testsuite><testcase name="a"/><testcase name="b"><fail`: "pass a; " + errCut.Error(),
		`<testsuite><testcase name="a"/>`:                         "pass a; " + errCut.Error(),
		strings.Repeat("<testsuite>", 1000):                       errCut.Error(),
		"":                                                        errCut.Error(),
		"<coverage/>":                                             errNotJUnit.Error(),
		"<testsuites/>":                                           "",
	} {
		if got := strings.Join(summary(read("", 1, report)), "; "); got != want {
			t.Errorf("%.200q\n got %s\nwant %s", report, got, want)
		}
	}
}

func TestFiles(t *testing.T) {
	const stale, about = " is older than the gate and was not read", "partial; the test report "
	for _, c := range []struct{ globs, before, gate, want string }{
		{"", "", "put a.xml", ""},
		{"*.xml", "", "", NoReport},
		{"./a.xml *.xml", "", "put a.xml", "pass a.xml"},
		{"**/*.xml", "", "put a.xml; put b/c/d.xml; put node_modules/e.xml; ln -s . loop", "pass a.xml; pass b/c/d.xml"},
		{"node_modules/x/*.{xml,junit}", "", "put node_modules/x/a.xml", "pass node_modules/x/a.xml"},
		{".venv/a.xml", "", "put .venv/a.xml", "pass .venv/a.xml"},
		{"*.xml", "put a.xml; touch -d 2020-01-01 a.xml", "put a.xml", "pass a.xml"},
		{"*.xml", "put a.xml", "chmod 600 a.xml", "the test report a.xml" + stale},
		{"*.xml", "put a.xml", "put b.xml", "pass b.xml; the test report a.xml" + stale},
		{"*.xml", "put a.xml; put b.xml", "", "the test report a.xml and 1 more are older than the gate and were not read"},
		{"a.xml", "", "echo '<testsuite>' > a.xml", about + "a.xml is cut off or malformed"},
		{"a.xml", "", "echo '<html/>' > a.xml", "the test report a.xml is not JUnit XML"},
		{"a.xml", "", "truncate -s 65M a.xml", about + "a.xml is over 64 MiB and was not read"},
		{"a.xml", "", "mkfifo a.xml", about + "a.xml is not a regular file"},
		{"d/*.xml d/**/a.xml d/a.xml", "", "mkfifo d", NoReport},
		{"*.xml", "", "put ../a.xml; ln -s ../a.xml a.xml", about + "a.xml is not a regular file"},
		{"d/*.xml ../*/a.xml", "", "put ../d/a.xml; ln -s ../d d", NoReport},
		{"*.xml", "", "put ../d/a.xml; cd ..; mv checkout old; ln -s d checkout", NoReport},
	} {
		dir := t.TempDir()
		sh(t, dir, "mkdir checkout; cd checkout; "+c.before)
		files := Watch(dir+"/checkout", strings.Fields(c.globs))
		sh(t, dir, "cd checkout; "+c.gate)
		if got := readFiles(t, files, time.Time{}); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestAnEarlierGatesReportIsNotStale(t *testing.T) {
	dir := t.TempDir()
	sh(t, dir, "put a.xml")
	if got := readFiles(t, Watch(dir, []string{"a.xml"}), time.Now().Add(-time.Hour)); got != NoReport {
		t.Error(got)
	}
}

func readFiles(t *testing.T, files *Files, others time.Time) string {
	defer files.Close()
	r, run := New(nil, "/checkout"), work.GateRun{}
	r.Read(t.Context(), files, others)
	r.Fill(&run)
	return strings.Join(summary(run), "; ")
}

// sh runs a script in which `put FILE` writes a report with one test, named as the file is.
func sh(t *testing.T, dir, script string) {
	t.Helper()
	const put = `put() { mkdir -p "$(dirname $1)"; echo "<testsuite><testcase name='$1'/></testsuite>" > $1; }; `
	cmd := exec.Command("sh", "-ec", put+script)
	cmd.Dir, cmd.Env = dir, []string{"PATH=/usr/bin:/bin"}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
}
