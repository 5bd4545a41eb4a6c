# Runs $gate once for each tree. Later runs get that output and exit code, so a flaky test cannot split a pair of runs.

result=$results/$(tree)
unset GIT_INDEX_FILE
exec 9>"$result.lock"
flock 9
if [ ! -e "$result" ]; then
  code=0
  sh -c "$gate" >"$result.log" 2>&1 9>&- || code=$?
  echo $code >"$result"
fi
cat "$result.log"
exit "$(cat "$result")"
