<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="1" failures="1" skipped="2" tests="6" time="0.086" timestamp="2026-12-26T20:32:26.654170+00:00" hostname="host"><testcase classname="" name="test_b" time="0.000"><error message="collection failure">ImportError while importing test module '/checkout/test_b.py'.
Hint: make sure your test modules/packages have valid Python names.
Traceback:
../../conda/lib/python3.15/importlib/__init__.py:88: in import_module
    return _bootstrap._gcd_import(name[level:], package, level)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
test_b.py:1: in &lt;module&gt;
    from os import gone
E   ImportError: cannot import name 'gone' from 'os' (/usr/lib/python3.15/os.py)</error></testcase><testcase classname="test_a" name="test_adds" time="0.000" /><testcase classname="test_a" name="test_skips" time="0.000"><skipped type="pytest.skip" message="later">/checkout/test_a.py:3: later</skipped></testcase><testcase classname="test_a" name="test_to_do" time="0.000"><skipped type="pytest.xfail" message="" /></testcase><testcase classname="test_a.TestTable" name="test_n[3]" time="0.001"><failure message="AssertionError: got 3, want 4&#10;assert 3 == 4">self = &lt;test_a.TestTable object at 0x7ff371950050&gt;, n = 3

    @pytest.mark.parametrize("n", [3, 4])
&gt;   def test_n(self, n): assert n == 4, "got 3, want 4"
                         ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
E   AssertionError: got 3, want 4
E   assert 3 == 4

test_a.py:9: AssertionError</failure></testcase><testcase classname="test_a.TestTable" name="test_n[4]" time="0.001" /></testsuite></testsuites>