import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { accessSync, constants, mkdirSync, statSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";
import { fileURLToPath } from "node:url";
import { FAILED, REFUSED, StepError, cancelled, run } from "./process.js";

const source = fileURLToPath(new URL("../..", import.meta.url));

/** The only variables that reach the build: where programs are, and how to reach the network. */
const PASSED = /^(PATH|TMPDIR|SSL_CERT_FILE|SSL_CERT_DIR|(HTTPS?|NO)_PROXY)$/i;

/** @param {string} file */
function executable(file) {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}

/**
 * Finds a program on PATH. Relative entries are passed over, since they lead into the workspace.
 * @param {string} name
 */
export function onPath(name) {
  const directories = (process.env.PATH ?? "").split(delimiter).filter((directory) => isAbsolute(directory));
  return directories.map((directory) => join(directory, name)).find(executable);
}

/** Where this copy of the action builds, so that two versions in one job keep apart. */
function scratch() {
  const id = createHash("sha256").update(source).digest("hex").slice(0, 12);
  return process.env.RUNNER_TEMP ? join(process.env.RUNNER_TEMP, `salvage-host-${id}`) : undefined;
}

/** The binary that the main step built, if it built one. */
export function built() {
  const directory = scratch();
  return directory && executable(join(directory, "salvage")) ? join(directory, "salvage") : undefined;
}

/**
 * Asks the user's Go where it really is, behind any version manager, and where it gets modules.
 * @param {string} go
 * @returns {{GOROOT: string, GOPROXY: string, GOSUMDB: string}}
 */
function locate(go) {
  const own = Object.entries(process.env).filter(([name]) => PASSED.test(name) || /^(HOME|XDG_\w+|GO(ENV|ROOT|PROXY|SUMDB))$/.test(name));
  const env = { ...Object.fromEntries(own), GOTOOLCHAIN: "local", GOWORK: "off" };
  return JSON.parse(execFileSync(go, ["env", "-json", "GOROOT", "GOPROXY", "GOSUMDB"], { env, encoding: "utf8" }));
}

/** Builds Salvage from this action's own source, with caches and settings of its own. */
export async function build() {
  if (process.platform === "win32") throw new StepError("Salvage does not run on Windows. Use a Linux runner.", REFUSED);
  const directory = scratch();
  if (!directory) throw new StepError("RUNNER_TEMP is not set. Outside a workflow, use the salvage command itself.", REFUSED);
  const go = onPath("go");
  if (!go) {
    throw new StepError(
      "There is no salvage on PATH, and no Go to build it with. Add an actions/setup-go step before this one, " +
        "put a salvage binary on PATH, or use the Docker action.",
      REFUSED,
    );
  }
  mkdirSync(directory, { recursive: true });
  const { GOROOT, GOPROXY, GOSUMDB } = locate(go);
  const env = {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => PASSED.test(name))),
    GOPROXY,
    GOSUMDB,
    HOME: directory,
    GOCACHE: join(directory, "cache"),
    GOMODCACHE: join(directory, "modules"),
    GOENV: "off",
    GOWORK: "off",
    // A Go that is older than Salvage needs then fetches a newer one, into the cache above.
    GOTOOLCHAIN: "auto",
    // The runner must be able to delete the module cache.
    GOFLAGS: "-modcacherw",
    CGO_ENABLED: "0",
  };
  const binary = join(directory, "salvage");
  console.log("::group::Build Salvage");
  const code = await run(join(GOROOT, "bin", "go"), ["build", "-trimpath", "-buildvcs=false", "-o", binary, "./cmd/salvage"], { cwd: source, env });
  console.log("::endgroup::");
  if (code !== 0 && !cancelled()) {
    throw new StepError(
      `Building Salvage failed with exit code ${code}. It needs Go 1.21 or later and a module proxy; or put a salvage binary on PATH.`,
      FAILED,
    );
  }
  return binary;
}
