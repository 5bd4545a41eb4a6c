package verify

import (
	"strings"
	"testing"
)

func TestWhichLinesAreLooseEnds(t *testing.T) {
	// A bar separates the line before from the line itself.
	for want, lines := range map[string][]string{
		"a stub": {
			`panic("not implemented")`, `func A() int { panic("TODO") }`, `raise NotImplementedError`, `todo!()`,
			`fn a() { unimplemented!("later") }`, `throw new Error('Not yet implemented');`, `TODO("later")`,
			`throw new NotImplementedException();`, `return errors.New("not implemented")`,
			`raise NotImplementedError("not implemented")`, `echo "not implemented" >&2`,
			`raise NotImplementedError("later")`, `raise NotImplementedError  # soon`, `fun a() = TODO()`,
			`panic("TODO implement")`,
		},
		"a skipped test": {
			`t.Skip("flaky")`, `it.skip('works', () => {`, `describe.only('x', () => {`, `xit('works')`, `#[ignore]`,
			`@pytest.mark.skip(reason="x")`, `@unittest.skip("x")`, `@Disabled`, `test('a', { skip: true }, (t) => {`,
			`func TestA(t *testing.T) { t.Skip("later") }`, `#[test] #[ignore]`, `@Test @Disabled`,
			`def test_a(): pytest.skip("x")`,
		},
		"a debugger statement": {
			`debugger;`, `breakpoint()`, `import pdb; pdb.set_trace()`, `let a = dbg!(b);`, `function a() { debugger; }`,
		},
		"a TODO": {`// TODO: handle errors`, `x = 1  # FIXME`, `* XXX why`, `/* TODO */`},
		"": {
			`if testing.Short() {|t.Skip("slow")`, `@pytest.mark.skipif(WINDOWS, reason="x")`, `ctx := context.TODO()`,
			`default:|panic("not implemented for this type")`, `// TODO(#12): remove`, `# TODO see https://example.com/1`,
			`raise NotImplementedError("subclasses define this")`, `except NotImplementedError:`, `debugger.attach()`,
			`test('a', { skip: !hasProto }, (t) => {`, `// It would panic if not implemented.`, `todos.append(todo)`,
			`return errors.New("todo list is empty")`, `const status = "TODO"`, `if short { t.Skip("slow") }`,
			`lint("a; debugger;")`, "lint(`dbg!(a)`)", "lint(`a; debugger;`)",
			`raise NotImplementedError("only ints are supported")`,
		},
	} {
		for _, line := range lines {
			previous, rest, found := strings.Cut(line, "|")
			if !found {
				previous, rest = "", line
			}
			if got := looseEndIn(rest, previous, false); got != want {
				t.Errorf("%s is %q, want %q", line, got, want)
			}
		}
	}
	if got := looseEndIn(`panic("not implemented")`, "", true); got != "" {
		t.Errorf("a test's fake is %q", got)
	}
}
