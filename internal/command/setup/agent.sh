if [ "$SALVAGE_STEP" = judge ]; then
  echo 'Reading the diff against the task'
  . ./slugify.sh
  [ "$(slugify 'Hello, World!')" = hello-world ] && dropped=true || dropped=false
  grep -q Punctuation README.md && documented=true || documented=false
  cat >"$SALVAGE_REPORT_FILE" <<END
{"title": "Drop punctuation from slugs",
 "summary": "A comma or an exclamation mark in a title ended up in its URL. slugify now keeps only letters, digits and hyphens.",
 "requirements": [{"text": "slugify drops punctuation", "met": $dropped, "test": "Hello, World!"},
                  {"text": "The README says so", "met": $documented}]}
END
  exit
fi
if [ -z "$SALVAGE_RESUME" ]; then
  echo 'Reading slugify.sh and test.sh'
  sleep 1
  echo 'The comma and the exclamation mark survive. Editing slugify.sh'
  cat >slugify.sh <<'END'
# slugify turns a title into part of a URL.
slugify() {
  printf '%s\n' "$1" | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9\n-'
}
END
  sleep 1
  echo 'Starting a command that never ends'
  sleep 3600
fi
echo 'The fix is there, and the README is still to do. Editing README.md'
echo 'Punctuation is dropped.' >>README.md
sleep 1
echo 'SALVAGE: done'
