<testsuite name="Mocha Tests" tests="4" failures="0" errors="1" skipped="1" timestamp="Sat, 26 Dec 2026 20:32:20 GMT" time="0.005">
<testcase classname="" name="adds" file="/checkout/a.test.js" time="0"/>
<testcase classname="" name="skips" file="/checkout/a.test.js" time="0"><skipped/></testcase>
<testcase classname="table" name="good" file="/checkout/a.test.js" time="0"/>
<testcase classname="table" name="fails" file="/checkout/a.test.js" time="0"><failure>got 3, want 4
Error: got 3, want 4
    at Context.&#x3C;anonymous&#x3E; (a.test.js:4:75)</failure></testcase>
</testsuite>
