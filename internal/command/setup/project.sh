git -c init.defaultBranch=main init -q slugify
cd slugify

cat >slugify.sh <<'END'
# slugify turns a title into part of a URL.
slugify() {
  printf '%s\n' "$1" | tr 'A-Z ' 'a-z-'
}
END

echo 'slugify turns a title into part of a URL.' >README.md

cat >test.sh <<'END'
. ./slugify.sh
failed=0 count=0
expect() {
  got=$(slugify "$1") count=$((count + 1))
  if [ "$got" = "$2" ]; then echo "ok $count - $1"; else echo "not ok $count - $1"; echo "# got $got, want $2"; failed=1; fi
}
printf 'TAP version 13\n1..2\n'
expect 'Release notes' release-notes
expect 'Hello, World!' hello-world
exit $failed
END

git add .
git -c user.name=Demo -c user.email=demo@localhost commit -qm 'Add slugify and its tests'
