//go:build e2e

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"testing"
	"time"

	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

// tellsTheTime is an agent that prints when it started.
const tellsTheTime = "date +began-%s%N"

// untilAgent gives the time from a step's start to its agent's.
func untilAgent(b *testing.B, step *process) time.Duration {
	b.Helper()
	match := regexp.MustCompile(`\| began-(\d+)`).FindStringSubmatch(step.exits(work.ExitOK).log())
	if match == nil {
		b.Fatal("the agent did not start")
	}
	nanoseconds, err := strconv.ParseInt(match[1], 10, 64)
	check(b, err)
	return time.Unix(0, nanoseconds).Sub(step.began)
}

func timed(do func()) time.Duration {
	began := time.Now()
	do()
	return time.Since(began)
}

// startOfRelease measures in rounds, and prints the medians and whether they meet the target.
func startOfRelease(name string, rounds int, round func() (fetch, start time.Duration)) {
	var fetches, starts []time.Duration
	for range rounds {
		fetch, start := round()
		fetches, starts = append(fetches, fetch), append(starts, start)
	}
	slices.Sort(fetches)
	slices.Sort(starts)
	fetch, start := fetches[rounds/2].Seconds(), starts[rounds/2].Seconds()
	fmt.Printf("%s, release: %.2f s (%.2f to %.2f), the fetch alone %.2f s (at most twice that, plus 1 s): %s\n",
		name, start, starts[0].Seconds(), starts[rounds-1].Seconds(), fetch,
		map[bool]string{true: "holds", false: "MISSES"}[start <= 2*fetch+1])
}

// containerStart is the time until the agent starts in an image, which the engine pulls if it has to.
func containerStart(b *testing.B, image string) time.Duration {
	r := newRunner(b, online, nil)
	r.image = image
	return untilAgent(b, r.main(stage.Inputs{"command": tellsTheTime, "base_check": "off"}))
}

// emptyStore has Podman start from no image, as a new runner does.
func emptyStore(b *testing.B) {
	dir := b.TempDir()
	settings := filepath.Join(dir, "storage.conf")
	driver := mustRun(b, engine("info", "--format", "{{.Store.GraphDriverName}}"))
	const storage = "[storage]\ndriver = %q\ngraphroot = %q\nrunroot = %q\n"
	write(b, settings, fmt.Sprintf(storage, driver, dir+"/root", dir+"/run"))
	b.Setenv("CONTAINERS_STORAGE_CONF", settings)
}

// BenchmarkStart measures from a step's start to its agent's, with no setup and no base check.
func BenchmarkStart(b *testing.B) {
	r := newRelease(b)
	onHost := func(b *testing.B, action string, env ...string) time.Duration {
		return untilAgent(b, hostStep(b, action, newHub(b, nil), tellsTheTime, env...))
	}
	b.Run("host-release", func(b *testing.B) {
		archive := fmt.Sprintf("%s/salvage_%s_%s_%s.tar.gz", r.url, releaseVersion, runtime.GOOS, runtime.GOARCH)
		startOfRelease("host action", 5, func() (time.Duration, time.Duration) {
			return timed(func() {
				response, err := http.Get(archive)
				check(b, err)
				defer response.Body.Close()
				_, err = io.Copy(io.Discard, response.Body)
				check(b, err)
			}), onHost(b, r.action)
		})
	})
	b.Run("container-release", func(b *testing.B) {
		if engineName() != "podman" {
			b.Skip("only Podman can be given an empty store")
		}
		startOfRelease("Docker action", 3, func() (fetch, start time.Duration) {
			emptyStore(b)
			fetch = timed(func() { mustRun(b, engine("pull", r.image)) })
			emptyStore(b)
			return fetch, containerStart(b, r.image)
		})
	})
	b.Run("host-source", func(b *testing.B) {
		goEnv := func(name string) string { return mustRun(b, exec.Command("go", "env", name)) }
		took := onHost(b, r.clone, "GOROOT="+goEnv("GOROOT"), "GOPROXY=file://"+goEnv("GOMODCACHE")+"/cache/download")
		fmt.Printf("host action, source: %.0f s\n", took.Seconds())
	})
	b.Run("container-source", func(b *testing.B) {
		name := "localhost/" + unique()
		b.Cleanup(func() { _ = engine("rmi", name).Run() })
		took := timed(func() { mustRun(b, engine("build", "--no-cache", "--network", "host", "--tag", name, r.clone)) })
		fmt.Printf("Docker action, source: %.0f s\n", (took + containerStart(b, name)).Seconds())
	})
}
