package redact

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

const (
	token = "tok_4fQz81LmXw0pRb7YhN2c"
	pem   = "-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASC\n" +
		"q83hFz0Lw1Tn5VbXk2Jd9sYp\nAb==\n-----END PRIVATE KEY-----\n"
)

func TestString(t *testing.T) {
	s := New(token, `p@ss "w/rd"<1>`, pem, "abcdefgh", "efghijkl", "tiny", "",
		`{"type": "service_account", "nested": {"private_key": "Zx81kQ0pLm3vB7"}}`)
	for text, want := range map[string]string{
		"a " + token + " b":              "a *** b",
		token + token:                    "******",
		token[:len(token)-1]:             token[:len(token)-1],
		"abcdefghijkl":                   "***",
		`"p@ss \"w/rd\"<1>"`:             `"***"`,
		`p@ss \"w/rd\"\u003c1\u003e`:     "***",
		`p@ss \"w\/rd\"<1>`:              "***",
		"?p=p%40ss+%22w%2Frd%22%3C1%3E":  "?p=***",
		pem:                              "***\n",
		"  q83hFz0Lw1Tn5VbXk2Jd9sYp\r":   "  ***\r",
		"-----BEGIN PRIVATE KEY-----":    "-----BEGIN PRIVATE KEY-----",
		"Ab== tiny":                      "Ab== tiny",
		"service_account Zx81kQ0pLm3vB7": "service_account ***",
	} {
		if got := s.String(text); got != want {
			t.Errorf("String(%q) = %q, want %q", text, got, want)
		}
		if got := s.Contains(text); got != (text != want) {
			t.Errorf("Contains(%q) = %v", text, got)
		}
	}
}

func TestNoSecrets(t *testing.T) {
	for _, s := range []*Secrets{nil, New()} {
		var out bytes.Buffer
		fmt.Fprint(s.Writer(&out), token)
		found, err := s.In(strings.NewReader(token))
		if out.String() != token || s.String(token) != token || found || err != nil {
			t.Errorf("wrote %q, found %v, error %v", &out, found, err)
		}
	}
}

func TestWriterHoldsOnlyAPossiblePrefix(t *testing.T) {
	var out bytes.Buffer
	w := New(token).Writer(&out)
	for c := byte('0'); c <= 'z'; c++ {
		out.Reset()
		if fmt.Fprintf(w, "line %c\n", c); out.Len() != len("line c\n") {
			t.Fatalf("a whole line came out as %q", &out)
		}
	}
	out.Reset()
	if fmt.Fprint(w, "see tok_4f"); out.String() != "see " {
		t.Errorf("before Close: %q", &out)
	}
	if w.Close(); out.String() != "see tok_4f" {
		t.Errorf("after Close: %q", &out)
	}
}

func TestWritersLearnNewSecrets(t *testing.T) {
	s := New()
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() {
			var out bytes.Buffer
			w, secret := s.Writer(&out), fmt.Sprint("minted-", i, "-later")
			fmt.Fprint(w, "a ")
			s.Add(secret)
			if fmt.Fprintln(w, secret); out.String() != "a ***\n" {
				t.Errorf("got %q", &out)
			}
		})
	}
	group.Wait()
}

func TestErrorsArePassedOn(t *testing.T) {
	broken := errors.New("broken")
	if _, err := New(token).In(iotest.ErrReader(broken)); !errors.Is(err, broken) {
		t.Errorf("In: %v", err)
	}
	r, w := io.Pipe()
	r.CloseWithError(broken)
	if _, err := fmt.Fprintln(New(token).Writer(w), "x"); !errors.Is(err, broken) {
		t.Errorf("Write: %v", err)
	}
}

// inPieces masks a text in writes of drawn sizes, and checks that searching agrees with masking.
func inPieces(t *rapid.T, s *Secrets, text string) string {
	var out bytes.Buffer
	var pieces []io.Reader
	w := s.Writer(&out)
	for rest := text; rest != ""; {
		n := rapid.IntRange(1, len(rest)).Draw(t, "piece")
		fmt.Fprint(w, rest[:n])
		pieces, rest = append(pieces, strings.NewReader(rest[:n])), rest[n:]
	}
	w.Close()
	if whole := s.String(text); whole != out.String() {
		t.Fatalf("whole %q, in pieces %q", whole, &out)
	}
	if found, _ := s.In(io.MultiReader(pieces...)); found != (out.String() != text) {
		t.Fatalf("In = %v, but masked is %q", found, &out)
	}
	if replaced := s.Replaced(text); len(replaced) != len(text) || s.Contains(replaced) {
		t.Fatalf("%q is replaced by %q", text, replaced)
	}
	return out.String()
}

func TestSplitsDoNotMatter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secrets := rapid.SliceOfN(rapid.StringMatching(`[ab]{6,14}`), 1, 4).Draw(t, "secrets")
		piece := rapid.OneOf(rapid.SampledFrom(secrets), rapid.StringMatching(`[ab \n]{0,9}`))
		masked := inPieces(t, New(secrets...), strings.Join(rapid.SliceOf(piece).Draw(t, "text"), ""))
		for _, secret := range secrets {
			if strings.Contains(masked, secret) {
				t.Fatalf("%q is left in %q", secret, masked)
			}
		}
	})
}

func TestBase64AtAnyAlignmentAndWrap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secret := rapid.StringMatching(`[!-~]{6,150}`).Draw(t, "secret")
		before := strings.Repeat(" ", rapid.IntRange(0, 120).Draw(t, "before"))
		encoding := rapid.SampledFrom([]*base64.Encoding{base64.StdEncoding, base64.URLEncoding}).Draw(t, "encoding")
		encoded := encoding.EncodeToString([]byte(before + secret + "\n"))
		lines := slices.Chunk([]byte(encoded), rapid.SampledFrom([]int{60, 64, 76, 1000}).Draw(t, "width"))
		lineBreak := rapid.SampledFrom(lineBreaks[:]).Draw(t, "break")
		masked := inPieces(t, New(secret), string(bytes.Join(slices.Collect(lines), []byte(lineBreak))))
		left := strings.NewReplacer(lineBreak, "", Mask, "").Replace(masked)
		if hidden := len(encoded) - len(left); hidden < len(secret)*4/3-1 {
			t.Fatalf("only %d characters are hidden in %q", hidden, masked)
		}
	})
}

func TestInFindsSecretsAcrossItsBuffer(t *testing.T) {
	long := strings.Repeat("0123456789x", chunk/5)
	for _, secret := range []string{token, long} {
		text := strings.Repeat(" ", chunk-5) + secret
		if found, err := New(secret).In(strings.NewReader(text)); !found || err != nil {
			t.Errorf("a secret of %d bytes: %v, %v", len(secret), found, err)
		}
	}
}

func TestFromEnv(t *testing.T) {
	for _, name := range []string{
		"ANTHROPIC_API_KEY", "GITHUB_TOKEN", "INPUT_APP_PRIVATE_KEY", "INPUT_GITHUB-TOKEN", "AWS_SECRET_ACCESS_KEY",
		"PGPASSWORD", "MYSQL_PWD", "npm_config__authToken", "SECRET_KEY_BASE", "GOOGLE_CREDENTIALS", "GH_PAT",
	} {
		if diff := cmp.Diff([]string{token}, FromEnv([]string{name + "=" + token})); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
	got := FromEnv([]string{
		"KEYBOARD=" + token, "MAX_TOKENS=100000000", "TOKENIZERS_PARALLELISM=" + token, "SSH_KEY_PATH=" + token,
		"TOKEN_FILE=" + token, "AWS_ACCESS_KEY_ID=" + token, "PWD=" + token, "CACHE_KEY=" + token, "GPG_KEY=" + token,
		"SSH_AUTH_SOCK=" + token, "GIT_CONFIG_KEY_0=safe.directory", "USE_TOKEN=true", "POSTGRES_PASSWORD=postgres",
		"DB_PASSWORD=password123", "JWT_SECRET=test-secret", "GOOGLE_APPLICATION_CREDENTIALS=/home/me/key.json",
		"DATABASE_URL=postgres://postgres:postgres@db/app", "EMPTY_KEY=", "NO_VALUE",
		"HTTPS_PROXY=http://me:s3cr%40t-value@proxy.test:8080",
	})
	if diff := cmp.Diff([]string{"s3cr@t-value", "s3cr%40t-value"}, got); diff != "" {
		t.Error(diff)
	}
}

func randomText(source *rand.ChaCha8, n int) string {
	raw := make([]byte, n)
	_, _ = source.Read(raw)
	return base64.StdEncoding.EncodeToString(raw)[:n]
}

func tenSecrets(source *rand.ChaCha8) *Secrets {
	s := New()
	for i := range 10 {
		s.Add(randomText(source, 8+10*i))
	}
	return s
}

func BenchmarkWriter(b *testing.B) {
	source := rand.NewChaCha8([32]byte{})
	s := tenSecrets(source)
	for name, text := range map[string]string{
		"log":    strings.Repeat("ok  \texample.test/parser\t0.012s\n", 2048),
		"yes":    strings.Repeat("y\n", chunk/2),
		"base64": randomText(source, chunk),
	} {
		b.Run(name, func(b *testing.B) {
			w, data := s.Writer(io.Discard), []byte(text)
			b.SetBytes(int64(len(data)))
			for b.Loop() {
				_, _ = w.Write(data)
			}
		})
	}
}

func BenchmarkInSmallFile(b *testing.B) {
	s, text := tenSecrets(rand.NewChaCha8([32]byte{})), strings.Repeat("package main\n", 80)
	b.ReportAllocs()
	for b.Loop() {
		_, _ = s.In(strings.NewReader(text))
	}
}

func TestWhatLooksLikeASecret(t *testing.T) {
	for entry, want := range map[string]string{
		"DEPLOY_TOKEN=dpl_9f8a7b6c5d4e3f2a":                    "dpl_9f8a7b6c5d4e3f2a",
		"DB_PASSWORD=correct-horse-battery-staple":             "correct-horse-battery-staple",
		"DB_PASSWORD=Summer2024!":                              "Summer2024!",
		"STRIPE=" + token:                                      token,
		"HOOK_URL=https://hooks.test/services/T1/" + token:     token,
		"DB=Server=db;User=app;Password=Tr0ub4dor;Encrypt=yes": "Tr0ub4dor",
		"DB_PASSWORD=acme_shop":                                "",
		"DB_PASSWORD=AcmeShop":                                 "",
		"URL=postgres://acme_shop:acme_shop@localhost/x":       "",
		"SECRET_KEY=insecure-key-for-development-only":         "",
		"API_TOKEN=${OTHER_TOKEN}":                             "",
		"API_TOKEN=<your token>":                               "",
		"GITHUB_SHA=9cc175f3a1b2c4d5e6f708192a3b4c5d6e7f8091":  "",
		"BUILD_ID=" + token:                                    "",
		"TMPDIR=/tmp/" + token:                                 "",
	} {
		if got := strings.Join(guess([]string{entry}), " "); got != want {
			t.Errorf("%s: %q, want %q", entry, got, want)
		}
	}
}

func TestFromFile(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{".env", "\ufeffexport A_TOKEN='two w0rds'\r\nB_KEY=Zq8vT3xK # why\r\nHOST=db.internal\r\n", "two w0rds Zq8vT3xK"},
		{"web/.env.local", "KEY = \"" + pem + "\"\n", strings.TrimSpace(pem) + " " + strings.TrimSpace(pem)},
		{".netrc", "machine h login me password Zq8vT3xK\n", "Zq8vT3xK"},
		{".npmrc", "//npm.test/:_authToken=Zq8vT3xK\n", "Zq8vT3xK"},
		{".git-credentials", "https://me:Zq8vT3xK@git.test\n", "Zq8vT3xK"},
		{"lib/api.py", "token = read_token_from(path2)\nkey = sha256sum\npassword = 'Zq8vT3xK'\n", "Zq8vT3xK"},
	} {
		if got := strings.Join(FromFile(c.name, c.text), " "); got != c.want {
			t.Errorf("%s: %q, want %q", c.name, got, c.want)
		}
	}
}

func TestHowFarAValueIsHidden(t *testing.T) {
	s := OfEnv([]string{"A_PASSWORD=acme_shop", "B_PASSWORD=other_words", "A_TOKEN=" + token, "B_TOKEN=Zq8vT3xK"})
	const text = "acme_shop other_words " + token + " Zq8vT3xK"
	s.Exempt([]byte("import acme_shop # Zq8vT3xK"))
	if got := s.String(text); got != "acme_shop *** *** ***" {
		t.Errorf("a log has %q", got)
	}
	if got := s.InFiles().Replaced(text); got != "acme_shop other_words REDACTEDxxxxxxxxxxxxxxxx Zq8vT3xK" {
		t.Errorf("a file has %q", got)
	}
}
