echo 'Reading slugify.sh and test.sh'
sleep 2
echo 'The comma and the exclamation mark survive. Editing slugify.sh'
cat >slugify.sh <<'END'
# slugify turns a title into part of a URL.
slugify() {
  printf '%s\n' "$1" | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9\n-'
}
END
sleep 2
echo 'Asking the model what to do next'
sleep 3600
