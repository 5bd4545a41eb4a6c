<?xml version="1.0" encoding="UTF-8" ?>
<testsuites name="vitest tests" tests="5" failures="2" errors="0" time="0.014162486">
    <testsuite name="a.test.js" timestamp="2026-12-26T20:32:15.403Z" hostname="host" tests="4" failures="1" errors="0" skipped="1" time="0.014162486">
        <testcase classname="a.test.js" name="adds" time="0.001440187">
        </testcase>
        <testcase classname="a.test.js" name="skips" time="0">
            <skipped/>
        </testcase>
        <testcase classname="a.test.js" name="table &gt; good" time="0.00016182">
        </testcase>
        <testcase classname="a.test.js" name="table &gt; fails" time="0.011030318">
            <failure message="got 3, want 4: expected 3 to be 4 // Object.is equality" type="AssertionError">
AssertionError: got 3, want 4: expected 3 to be 4 // Object.is equality

- Expected
+ Received

- 4
+ 3

 ❯ a.test.js:4:98
            </failure>
        </testcase>
    </testsuite>
    <testsuite name="b.test.js" timestamp="2026-12-26T20:32:15.445Z" hostname="host" tests="1" failures="1" errors="0" skipped="0" time="0">
        <testcase classname="b.test.js" name="b.test.js" time="0">
            <failure message="Cannot find module &apos;./gone.js&apos; imported from /checkout/b.test.js" type="Error">
Error: Cannot find module &apos;./gone.js&apos; imported from /checkout/b.test.js
 ❯ b.test.js:1:1

⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯
Serialized Error: { code: &apos;ERR_MODULE_NOT_FOUND&apos; }
            </failure>
        </testcase>
    </testsuite>
</testsuites>
