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
