package host_test

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"go/version"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
)

// builds is a `go build` whose product says which Go made it.
func builds(name string) string {
	return `printf '#!/bin/sh\necho "made by ` + name + `"\n' > "$5"; /bin/chmod +x "$5"`
}

func TestFindsAGoThatIsNewEnough(t *testing.T) {
	t.Parallel()
	nodeArch := strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
	for place, put := range map[string]func(r *runner, dir string) (root string){
		"later on PATH": func(r *runner, dir string) string {
			r.env = []string{"PATH=" + r.root + "/bin:" + dir + "/bin", "GOROOT=" + r.root}
			return dir
		},
		"GOROOT": func(r *runner, dir string) string {
			r.env = []string{"GOROOT=" + dir}
			return dir
		},
		"the tool cache": func(r *runner, dir string) string {
			r.env = []string{"RUNNER_TOOL_CACHE=" + dir}
			r.putGo(filepath.Join(dir, "go", "1.26.1", nodeArch), "go1.26.1", builds("half a Go"))
			root := filepath.Join(dir, "go", "1.100.0", nodeArch)
			r.write(root+".complete", "")
			return root
		},
	} {
		t.Run(place, func(t *testing.T) {
			r := newRunner(t)
			r.putGo(put(&r, t.TempDir()), "go1.100.0 X:nodwarf5", `test -z "$GOROOT" && `+builds("the new Go"))
			for _, old := range []string{"", "go1.20", "go1.25.11", "go1.26rc2"} {
				r.putGo(r.root, old, builds("the old Go"))
				r.expect("main.js", 0, "made by the new Go")
			}
			r.install("go", "echo 'No version is set for command go' >&2; exit 126")
			r.expect("main.js", 0, "made by the new Go")
		})
	}
}

const toolchainVersion = "v0.0.1-go1.26.8." + runtime.GOOS + "-" + runtime.GOARCH

// toolchain is a module with a go that needs its tools and its go.mod, and its line of go.sum.
func toolchain(t *testing.T, name string) (archive []byte, pin string) {
	t.Helper()
	var packed bytes.Buffer
	var listing string
	files := zip.NewWriter(&packed)
	for i, file := range [][2]string{
		{"bin/go", "#!/bin/sh\ncd ${0%/*}/.. && test -x pkg/tool/compile -a -f src/go.mod || exit 9\n" + builds(name)},
		{"pkg/tool/compile", ""}, {"src/_go.mod", "module std\n"},
	} {
		path := "golang.org/toolchain@" + toolchainVersion + "/" + file[0]
		w, err := files.CreateHeader(&zip.FileHeader{Name: path, Method: []uint16{zip.Deflate, zip.Store}[i%2]})
		check(t, err)
		fmt.Fprint(w, file[1])
		listing += fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(file[1])), path)
	}
	check(t, files.Close())
	sum := sha256.Sum256([]byte(listing))
	return packed.Bytes(), "golang.org/toolchain " + toolchainVersion + " h1:" + base64.StdEncoding.EncodeToString(sum[:])
}

// serve answers with each handler in turn, and then with the last one. It gives its address and its count of requests.
func serve(t *testing.T, handlers ...http.HandlerFunc) (string, *atomic.Int32) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handlers[min(int(requests.Add(1)), len(handlers))-1](w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL, &requests
}

func whole(file []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(file) }
}

func cut(file []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", fmt.Sprint(len(file)))
		_, _ = w.Write(file[:len(file)/2])
	}
}

func TestFetchesThePinnedGo(t *testing.T) {
	t.Parallel()
	archive, pin := toolchain(t, "the pinned Go")
	const path = "/golang.org/toolchain/@v/" + toolchainVersion + ".zip"
	lacking, _ := serve(t, http.NotFound)
	private, _ := serve(t, cut(archive), func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password == "proxys-password" && r.URL.Path == path {
			whole(archive)(w, r)
		}
	})
	r := newRunner(t)
	r.write(filepath.Join(r.shim, "toolchain.sum"), pin+"\r\n")
	r.env = []string{"GOPROXY=" + lacking + "|" + strings.Replace(private, "//", "//me:proxys-password@", 1) + "/,off"}
	if out := r.expect("main.js", 0, "Trying again", "made by the pinned Go"); strings.Contains(out, "proxys-password") {
		t.Errorf("the proxy's password is shown:\n%s", out)
	}

	r.putGo(r.root, "", builds("Go 1.12"))
	r.expect("main.js", 0, "made by the pinned Go")

	// With no network, the user's module cache may have it.
	cache := t.TempDir()
	r.write(filepath.Join(cache, "cache", "download", path), string(archive))
	r.install("go", `echo '{"GOVERSION": "go1.21.0", "GOPROXY": "off", "GOMODCACHE": "`+cache+`"}'`)
	r.env = []string{"GOPROXY="}
	r.expect("main.js", 0, "made by the pinned Go")
}

func TestRefusesAnyOtherGo(t *testing.T) {
	t.Parallel()
	_, pin := toolchain(t, "the pinned Go")
	other, _ := toolchain(t, "another Go")
	for _, file := range [][]byte{other, []byte("<html>Sign in</html>"), nil} {
		proxy, _ := serve(t, whole(file))
		r := newRunner(t)
		r.write(filepath.Join(r.shim, "toolchain.sum"), pin)
		r.env = []string{"GOPROXY=" + proxy}
		r.expect("main.js", 3, "::error::"+proxy, "has the checksum", strings.Fields(pin)[2])
		if left, _ := filepath.Glob(filepath.Join(r.tmp, "*", "*")); len(left) > 0 {
			t.Errorf("it was unpacked: %v", left)
		}
	}
}

func TestThePinnedGoCanBuildSalvageOnEveryPlatform(t *testing.T) {
	module, err := os.ReadFile("../../go.mod")
	check(t, err)
	pins, err := os.ReadFile("toolchain.sum")
	check(t, err)
	needed := "go" + string(regexp.MustCompile(`(?m)^go (\S+)`).FindSubmatch(module)[1])
	for _, platform := range []string{"linux-amd64", "linux-arm64", "darwin-amd64", "darwin-arm64"} {
		pin := regexp.MustCompile(`v0\.0\.1-(go\S+)\.` + platform + ` h1:`).FindSubmatch(pins)
		if pin == nil || version.Compare(string(pin[1]), needed) < 0 {
			t.Errorf("toolchain.sum has no %s or later for %s; docs/architecture.md says how to pin one", needed, platform)
		}
	}
}
