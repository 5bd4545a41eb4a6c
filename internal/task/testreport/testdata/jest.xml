<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="jest tests" tests="4" failures="1" errors="0" time="1.322">
  <testsuite name="undefined" errors="0" failures="1" skipped="1" timestamp="2026-12-26T20:32:18" time="0.726" tests="4">
    <testcase classname=" adds" name=" adds" time="0.011">
    </testcase>
    <testcase classname=" skips" name=" skips" time="0">
      <skipped/>
    </testcase>
    <testcase classname="table good" name="table good" time="0.003">
    </testcase>
    <testcase classname="table fails" name="table fails" time="0.002">
      <failure>Error: got 3, want 4
    at Object.&lt;anonymous&gt; (/checkout/a.test.js:3:79)
    at Promise.finally.completed (/checkout/node_modules/jest-circus/build/jestAdapterInit.js:1834:28)
    at new Promise (&lt;anonymous&gt;)
    at callAsyncCircusFn (/checkout/node_modules/jest-circus/build/jestAdapterInit.js:1774:10)
    at _callCircusTest (/checkout/node_modules/jest-circus/build/jestAdapterInit.js:1167:40)
    at _runTestInContext (/checkout/node_modules/jest-circus/build/jestAdapterInit.js:1103:3)
    at runTestWithContext (/checkout/node_modules/jest-circus/build/jestAdapterInit.js:996:5)
    at _runTestsForDescribeBlockOnce (/checkout/node_modules/jest-circus/build/jestAdapterInit.js:1008:11)
    at _runTestsForDescribeBlock (/checkout/node_modules/jest-circus/build/jestAdapterInit.js:824:5)
    at _runTestsForDescribeBlockOnce (/checkout/node_modules/jest-circus/build/jestAdapterInit.js:1003:11)
    at _runTestsForDescribeBlock (/checkout/node_modules/jest-circus/build/jestAdapterInit.js:824:5)
    at run (/checkout/node_modules/jest-circus/build/jestAdapterInit.js:789:3)
    at runAndTransformResultsToJestFormat (/checkout/node_modules/jest-circus/build/jestAdapterInit.js:2300:21)
    at jestAdapter (/checkout/node_modules/jest-circus/build/runner.js:111:19)
    at runTestInternal (/checkout/node_modules/jest-runner/build/index.js:247:16)
    at runTest (/checkout/node_modules/jest-runner/build/index.js:315:7)</failure>
    </testcase>
  </testsuite>
</testsuites>