// Builds Salvage from this action's own source, with caches and settings of its own.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { basics, source } from "./machine.js";
import { FAILED, StepError, run } from "./process.js";
import { fetchToolchain, installed, isNewEnough } from "./toolchain.js";

/**
 * Where modules come from: the user's module cache, which is only read, and then the user's proxies. Salvage's own
 * checksums hold for whatever either gives.
 * @param {import("./toolchain.js").Go | undefined} users
 */
function proxies(users) {
  const network = process.env.GOPROXY || users?.GOPROXY || "";
  const cache = users?.GOMODCACHE && join(users.GOMODCACHE, "cache", "download");
  return network && cache && existsSync(cache) && !/[,|]/.test(cache) ? `${pathToFileURL(cache)},${network}` : network;
}

/**
 * @param {string} directory
 * @param {string} binary
 */
export async function build(directory, binary) {
  console.log("::group::Build Salvage");
  try {
    const found = installed();
    const GOPROXY = proxies(found[0]);
    const root = found.find(isNewEnough)?.GOROOT ?? (await fetchToolchain(GOPROXY, join(directory, "go")));
    console.log(`Building with the Go in ${root}.`);
    const env = {
      ...basics(),
      GOPROXY,
      HOME: directory,
      GOCACHE: join(directory, "cache"),
      GOMODCACHE: join(directory, "modules"),
      GOENV: "off",
      GOWORK: "off",
      GOTOOLCHAIN: "local",
      // The runner must be able to delete the module cache.
      GOFLAGS: "-modcacherw",
      CGO_ENABLED: "0",
    };
    const args = ["build", "-trimpath", "-buildvcs=false", "-o", binary, "./cmd/salvage"];
    const code = await run(join(root, "bin", "go"), args, { cwd: source, env });
    if (code !== 0) {
      throw new StepError(
        `Building Salvage failed with exit code ${code}; the log above says why. It needs a module proxy, which GOPROXY ` +
          "can name. A release of Salvage needs no build, and neither does a salvage binary on PATH.",
        FAILED,
      );
    }
  } finally {
    console.log("::endgroup::");
  }
}
