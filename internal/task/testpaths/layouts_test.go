package testpaths

import (
	"strings"
	"testing"
)

func TestIsTest(t *testing.T) {
	for want, paths := range map[bool]string{
		true: `a_test.go x/testdata/README.md tests/helper.py src/a.test.ts src/__snapshots__/a.snap src/x.rs.snap
			conftest.py spec/support/x.yml internal/testutil/fake.go src/test-utils.tsx src/test/resources/a.xml checks/a`,
		false: `a.go README.md tests/README.md contest/a.py latest.js jest.config.js vendor/x/a_test.go data/x.json`,
	} {
		for path := range strings.FieldsSeq(paths) {
			if IsTest(path, []string{"checks/"}) != want {
				t.Errorf("IsTest(%q) is not %t", path, want)
			}
		}
	}
}
