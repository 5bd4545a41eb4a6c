// What the runner has.
import { accessSync, constants, statSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";
import { fileURLToPath } from "node:url";

/** The root of this copy of Salvage. */
export const source = fileURLToPath(new URL("../..", import.meta.url));

/** The system and the processor, in Go's words. */
export const platform = [process.platform, process.arch === "x64" ? "amd64" : process.arch];

/** @param {string} file */
export function executable(file) {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}

/**
 * Finds every program of a name on PATH. Relative entries are passed over, since they lead into the workspace.
 * @param {string} name
 */
export function onPath(name) {
  const directories = (process.env.PATH ?? "").split(delimiter).filter((directory) => isAbsolute(directory));
  return directories.map((directory) => join(directory, name)).filter(executable);
}

/**
 * The step's variables whose names match.
 * @param {RegExp} names
 */
export const variables = (names) => Object.fromEntries(Object.entries(process.env).filter(([name]) => names.test(name)));

/** The variables that say where programs are, and how to reach the network. */
export const basics = () => variables(/^(PATH|TMPDIR|SSL_CERT_FILE|SSL_CERT_DIR|(HTTPS?|NO)_PROXY)$/i);
