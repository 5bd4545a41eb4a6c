<?xml version="1.0" encoding="utf-8"?>
<testsuites>
	<testcase name="adds #1" time="0.002668" classname="test"/>
	<testcase name="skips" time="0.000146" classname="test">
		<skipped type="skipped" message="later"/>
	</testcase>
	<testcase name="to do" time="0.000627" classname="test" failure="not yet">
		<skipped type="todo" message="true"/>
		<failure type="testCodeFailure" message="not yet">
[Error [ERR_TEST_FAILURE]: not yet] {
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: AssertionError [ERR_ASSERTION]: not yet
      at TestContext.&lt;anonymous> (file:///checkout/a.test.mjs:5:44) {
    generatedMessage: false,
    code: 'ERR_ASSERTION',
    actual: undefined,
    expected: undefined,
    operator: 'fail'
  }
}
		</failure>
	</testcase>
	<testsuite name="table" time="0.009436" disabled="0" errors="0" tests="2" failures="1" skipped="0" hostname="host">
		<testcase name="good" time="0.000170" classname="test"/>
		<testsuite name="inner" time="0.000399" disabled="0" errors="0" tests="1" failures="1" skipped="0" hostname="host">
			<testcase name="fails" time="0.000241" classname="test" failure="got 3, want 4">
				<failure type="testCodeFailure" message="got 3, want 4">
[Error [ERR_TEST_FAILURE]: got 3, want 4] {
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: AssertionError [ERR_ASSERTION]: got 3, want 4
      at TestContext.&lt;anonymous> (file:///checkout/a.test.mjs:6:100) {
    generatedMessage: false,
    code: 'ERR_ASSERTION',
    actual: 3,
    expected: 4,
    operator: '=='
  }
}
				</failure>
			</testcase>
		</testsuite>
	</testsuite>
	<testcase name="/checkout/b.test.mjs" time="0.253733" classname="test" failure="test failed">
		<failure type="testCodeFailure" message="test failed">
[Error: test failed] { code: 'ERR_TEST_FAILURE', failureType: 'testCodeFailure', cause: 'test failed', exitCode: 1, signal: null }
		</failure>
	</testcase>
	<!-- tests 6 -->
	<!-- suites 2 -->
	<!-- pass 2 -->
	<!-- fail 2 -->
	<!-- cancelled 0 -->
	<!-- skipped 1 -->
	<!-- todo 1 -->
	<!-- duration_ms 599.212087 -->
</testsuites>
