// Gets the binary: a release's by download, any other commit's by building it.
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fromTarball } from "./archive.js";
import { build } from "./build.js";
import { Unavailable, download } from "./download.js";
import { executable, platform, source } from "./machine.js";
import { FAILED, REFUSED, StepError, annotate } from "./process.js";

/** Where this copy of the action keeps its binary, so that two versions in one job keep apart. */
function scratch() {
  const id = createHash("sha256").update(source).digest("hex").slice(0, 12);
  return process.env.RUNNER_TEMP ? join(process.env.RUNNER_TEMP, `salvage-host-${id}`) : undefined;
}

/** The binary that the main step obtained, if it did. */
export function obtained() {
  const directory = scratch();
  return directory && executable(join(directory, "salvage")) ? join(directory, "salvage") : undefined;
}

/**
 * The archive for this machine. Only a release's commit has the file that names it.
 * @returns {{url: string, sha256: string} | undefined}
 */
function released() {
  const pins = new URL("release.json", import.meta.url);
  return existsSync(pins) ? JSON.parse(readFileSync(pins, "utf8"))[platform.join("/")] : undefined;
}

/**
 * @param {{url: string, sha256: string}} release
 * @param {string} binary
 */
async function install({ url, sha256 }, binary) {
  const archive = await download(url);
  const sum = createHash("sha256").update(archive).digest("hex");
  if (sum !== sha256) {
    throw new StepError(
      `${url} has the checksum ${sum}, but this release of Salvage pins ${sha256}, so it was not run. ` +
        "Check for a proxy that changes downloads, or report it to the action's owner.",
      FAILED,
    );
  }
  // The post step must never find half a binary.
  writeFileSync(`${binary}.new`, fromTarball(archive, "salvage"), { mode: 0o755 });
  renameSync(`${binary}.new`, binary);
}

/** Downloads or builds the binary, and gives its path. */
export async function obtain() {
  if (process.platform === "win32") throw new StepError("Salvage does not run on Windows. Use a Linux runner.", REFUSED);
  const directory = scratch();
  if (!directory) throw new StepError("RUNNER_TEMP is not set. Outside a workflow, use the salvage command itself.", REFUSED);
  mkdirSync(directory, { recursive: true });
  const binary = join(directory, "salvage");
  const release = released();
  if (release) {
    try {
      await install(release, binary);
      return binary;
    } catch (error) {
      if (!(error instanceof Unavailable)) throw error;
      annotate("warning", `${error.message}. Salvage is built from its source instead.`);
    }
  }
  await build(directory, binary);
  return binary;
}
