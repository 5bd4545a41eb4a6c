// Finds or fetches a Go that can build Salvage. The project's own may be of any age, and stays first on PATH.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";
import { unzip } from "./archive.js";
import { Unavailable, download, shown } from "./download.js";
import { basics, executable, onPath, platform, source, variables } from "./machine.js";
import { FAILED, REFUSED, StepError } from "./process.js";

/**
 * What a Go says of itself. One before 1.16 gives no version.
 * @typedef {{GOROOT: string, GOVERSION?: string, GOPROXY?: string, GOMODCACHE?: string}} Go
 */

/** Where Go itself gets a toolchain when GOPROXY says "direct". */
const ORIGIN = "https://go.dev/dl/mod";

const needed = () => /^go (\S+)/m.exec(readFileSync(join(source, "go.mod"), "utf8"))?.[1] ?? "";

/**
 * A release candidate has no third number, and so comes before its release.
 * @param {Go} go
 */
export function isNewEnough(go) {
  const version = /^go(\d+\.\d+(\.\d+)?)/.exec(go.GOVERSION ?? "")?.[1];
  return version !== undefined && version.localeCompare(needed(), "en", { numeric: true }) >= 0;
}

/**
 * Asks a Go where it really is, behind any version manager. GOROOT is not passed on, since it may be another Go's.
 * @param {string} program
 * @returns {Go[]}
 */
function ask(program) {
  const env = { ...basics(), ...variables(/^(HOME|XDG_\w+|GO(ENV|PATH|MODCACHE))$/), GOTOOLCHAIN: "local", GOWORK: "off" };
  const args = ["env", "-json", "GOROOT", "GOVERSION", "GOPROXY", "GOMODCACHE"];
  try {
    return [JSON.parse(execFileSync(program, args, { env, encoding: "utf8", stdio: "pipe", timeout: 30_000 }))];
  } catch {
    return [];
  }
}

/** Every Go that answers: on PATH, in GOROOT, and in the runner's tool cache. */
export function installed() {
  const cache = join(process.env.RUNNER_TOOL_CACHE ?? "", "go");
  const cached = isAbsolute(cache) && existsSync(cache) ? readdirSync(cache).map((name) => join(cache, name, process.arch)) : [];
  // The runner marks an entry once it is whole.
  const roots = [process.env.GOROOT ?? "", ...cached.filter((root) => existsSync(`${root}.complete`))];
  const others = roots.filter((root) => isAbsolute(root)).map((root) => join(root, "bin", "go"));
  return [...new Set([...onPath("go"), ...others.filter(executable)])].flatMap(ask);
}

/** @param {string | Buffer} data */
const sha256 = (data) => createHash("sha256").update(data);

/**
 * The checksum that go.sum has for a module. It is of the files, since proxies may pack them differently.
 * @param {Map<string, Buffer>} files
 */
function moduleSum(files) {
  const sorted = [...files].sort(([a], [b]) => Buffer.compare(Buffer.from(a), Buffer.from(b)));
  return `h1:${sha256(sorted.map(([name, data]) => `${sha256(data).digest("hex")}  ${name}\n`).join("")).digest("base64")}`;
}

/**
 * @param {Map<string, Buffer>} files
 * @param {string} prefix
 * @param {string} root
 */
function unpack(files, prefix, root) {
  rmSync(root, { recursive: true, force: true });
  for (const [name, data] of files) {
    // A module can hold neither another's go.mod nor a file's mode.
    const path = name.slice(prefix.length).replace(/\/_go\.mod$/, "/go.mod");
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), data, { mode: /^(bin|pkg\/tool)\//.test(path) ? 0o755 : 0o644 });
  }
}

/**
 * Fetches the Go that toolchain.sum pins, as a module, from the first proxy that has it.
 * @param {string} proxies a value of GOPROXY
 * @param {string} root
 */
export async function fetchToolchain(proxies, root) {
  const lacking = `Building Salvage takes Go ${needed()} or later, which this runner lacks`;
  const remedy = "Use a release of Salvage, which needs no Go, or add an actions/setup-go step for that version before the project's own.";
  const pins = readFileSync(new URL("toolchain.sum", import.meta.url), "utf8").split(/\r?\n/).map((line) => line.split(" "));
  const [module, version, pinned] = pins.find((pin) => pin[1]?.endsWith(`.${platform.join("-")}`)) ?? [];
  if (!pinned) throw new StepError(`${lacking}, and none is pinned for ${platform.join("/")}. ${remedy}`, REFUSED);

  const failures = [];
  for (const proxy of (proxies || "direct").split(/[,|]/).map((entry) => entry.trim()).filter(Boolean)) {
    if (proxy === "off") {
      failures.push("GOPROXY is off");
      break;
    }
    const base = proxy === "direct" ? ORIGIN : proxy.includes("://") ? proxy : `https://${proxy}`;
    const url = `${base.replace(/\/+$/, "")}/${module}/@v/${version}.zip`;
    try {
      const files = unzip(await download(url));
      const sum = files ? moduleSum(files) : "of no zip file";
      if (!files || sum !== pinned) {
        throw new StepError(`${shown(url)} has the checksum ${sum}, but Salvage pins ${pinned}, so it was not run. Check GOPROXY.`, FAILED);
      }
      unpack(files, `${module}@${version}/`, root);
      return root;
    } catch (error) {
      if (!(error instanceof Unavailable)) throw error;
      failures.push(error.message);
    }
  }
  throw new StepError(`${lacking}. ${failures.join(". ")}. ${remedy}`, REFUSED);
}
