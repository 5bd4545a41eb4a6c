//go:build e2e

package e2e

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"
)

// baseImage is the one that the Dockerfile starts from.
const baseImage = "node:22-bookworm-slim"

func engineName() string { return cmp.Or(os.Getenv("SALVAGE_E2E_ENGINE"), "docker") }

// engineEnv is all that the engine's client needs to find its settings.
func engineEnv() []string {
	env := []string{"HOME=" + scratch}
	for _, name := range []string{"PATH", "CONTAINERS_CONF", "CONTAINERS_STORAGE_CONF", "DOCKER_HOST"} {
		if value := os.Getenv(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// engine prepares a short call of Docker or Podman. It also works while a test cleans up.
func engine(args ...string) *exec.Cmd {
	cmd := exec.Command(engineName(), args...)
	cmd.Env = engineEnv()
	return cmd
}

// container gives the name for a container that is removed when the test ends.
func container(t testing.TB) string {
	name := unique()
	t.Cleanup(func() { removeContainer(name) })
	return name
}

func removeContainer(name string) {
	// Podman would first wait for it to stop. Both calls fail for one that is gone.
	_, _ = engine("kill", name).Run(), engine("rm", "--force", "--volumes", name).Run()
}

var (
	imageName  = "localhost/" + unique() + ":latest"
	imageBuilt atomic.Bool
)

// image builds the Dockerfile, once.
var image = aside(func() (string, error) {
	_, err := output(engine("build", "--network", "host", "--tag", imageName, root))
	imageBuilt.Store(err == nil)
	return imageName, err
})

// removeImage leaves the layers, for the next build.
func removeImage() {
	if imageBuilt.Load() {
		_ = engine("rmi", "--no-prune", imageName).Run()
	}
}

// engineAddress is where act finds the engine's API. Podman serves it only when asked to.
func engineAddress(t testing.TB) string {
	t.Helper()
	if engineName() == "docker" {
		return cmp.Or(os.Getenv("DOCKER_HOST"), "unix:///var/run/docker.sock")
	}
	socket := filepath.Join(scratch, unique()+".sock")
	service := command(t, "podman", "system", "service", "--time=0", "unix://"+socket)
	service.Env = engineEnv()
	start(t, service).await("its socket was there", func() bool { return exists(socket) })
	return "unix://" + socket
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
