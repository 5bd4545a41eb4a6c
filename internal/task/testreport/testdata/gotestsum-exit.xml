<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="1" failures="1" errors="0" time="0.015152">
	<testsuite tests="1" failures="0" time="0.015000" name="example.com/m/exits" timestamp="2026-12-26T20:32:10Z">
		<properties>
			<property name="go.version" value="go1.26.8 linux/amd64"></property>
		</properties>
		<testcase classname="" name="TestMain" time="0.000000">
			<failure message="Failed" type="">PASS&#xA;FAIL&#x9;example.com/m/exits&#x9;0.014s&#xA;</failure>
		</testcase>
		<testcase classname="example.com/m/exits" name="TestFine" time="0.000000"></testcase>
	</testsuite>
</testsuites>