# Replays $commit: first the files in $before and $bytes of the next, then $fault. Each later start, whether a resume
# or a repair, acts as $agent. $run/starts gets a line for each start, and $run/left the tree at each end.

put() { g restore --source="$commit" -- "$1" && echo "wrote $1"; }

# The script is quicker than a real agent, so it waits for the checkpoint that a real one's tool call would bring.
pause() {
  now=$(tree)
  until grep -qs "$now" "$run"/state/*/journal.jsonl; do
    echo waiting
    sleep 0.1
  done
}

finish() {
  tree >>"$run/left"
  exit 0
}

interrupt() {
  tree >>"$run/left"
  case $fault in
  stall) exec sleep 999 ;;
  crash) kill -KILL $$ ;;
  outage) exit 75 ;;
  limit) echo "Error 429: usage limit reached, try again in 2 seconds" ;;
  limit-until) echo "Claude AI usage limit reached|$(($(date +%s) + 2))" ;;
  esac
  exit 1
}

break_build() {
  mkdir -p "$package"
  echo "func broken(" >"$package/broken$start.go"
  pause
}

echo "$SALVAGE_STEP ${SALVAGE_RESUME-}" >>"$run/starts"
start=$(wc -l <"$run/starts")

case $start,$agent in
1,*)
  for file in $before; do
    put "$file"
    pause
  done
  if [ "$bytes" -gt 0 ]; then
    set -- $after
    mkdir -p "$(dirname "$1")"
    g show "$commit:$1" | head -c "$bytes" >"$1"
  fi
  interrupt
  ;;
*,recovers)
  for file in $after; do put "$file"; done
  finish
  ;;
*,silent) interrupt ;;
2,worsens)
  break_build
  interrupt
  ;;
*,worsens)
  if [ "$undoes" = true ]; then
    g add -A
    g restore --source="$commit~" -- .
  else
    break_build
  fi
  finish
  ;;
esac
