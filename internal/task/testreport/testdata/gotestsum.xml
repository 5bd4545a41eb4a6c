<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="6" failures="4" errors="1" time="0.016428">
	<testsuite tests="0" failures="0" time="0.000000" name="" timestamp="0001-01-01T00:00:00Z">
		<properties>
			<property name="go.version" value="go1.26.8 linux/amd64"></property>
		</properties>
	</testsuite>
	<testsuite tests="0" failures="0" time="0.000000" name="example.com/m/broken" timestamp="2026-12-26T20:32:09Z">
		<properties>
			<property name="go.version" value="go1.26.8 linux/amd64"></property>
		</properties>
		<testcase classname="" name="TestMain" time="0.000000">
			<failure message="Failed" type="">FAIL&#x9;example.com/m/broken [build failed]&#xA;</failure>
		</testcase>
	</testsuite>
	<testsuite tests="6" failures="3" skipped="1" time="0.016000" name="example.com/m/calc" timestamp="2026-12-26T20:32:09Z">
		<properties>
			<property name="go.version" value="go1.26.8 linux/amd64"></property>
		</properties>
		<testcase classname="example.com/m/calc" name="TestFails" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestFails&#xA;    a_test.go:4: got 3, want 4&#xA;--- FAIL: TestFails (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="example.com/m/calc" name="TestTable/bad_case" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestTable/bad_case&#xA;    a_test.go:8: got 5, want 6&#xA;--- FAIL: TestTable/bad_case (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="example.com/m/calc" name="TestTable" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestTable&#xA;--- FAIL: TestTable (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="example.com/m/calc" name="TestSkips" time="0.000000">
			<skipped message="=== RUN   TestSkips&#xA;    a_test.go:5: later&#xA;--- SKIP: TestSkips (0.00s)&#xA;"></skipped>
		</testcase>
		<testcase classname="example.com/m/calc" name="TestAdds" time="0.000000"></testcase>
		<testcase classname="example.com/m/calc" name="TestTable/good_case" time="0.000000"></testcase>
	</testsuite>
	<testsuite tests="0" failures="0" time="0.000000" name="example.com/m/empty" timestamp="2026-12-26T20:32:09Z">
		<properties>
			<property name="go.version" value="go1.26.8 linux/amd64"></property>
		</properties>
	</testsuite>
</testsuites>