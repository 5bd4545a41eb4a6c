import { spawn } from "node:child_process";
import { constants } from "node:os";

export const REFUSED = 2;
export const FAILED = 3;

/** A failure that the user can mend, with the exit code that Salvage has for it. */
export class StepError extends Error {
  /**
   * @param {string} message
   * @param {number} code
   */
  constructor(message, code) {
    super(message);
    this.code = code;
  }
}

/** @type {import("node:child_process").ChildProcess | undefined} */
let child;
/** @type {NodeJS.Signals | undefined} */
let received;

/** @param {NodeJS.Signals} signal */
const codeOf = (signal) => 128 + constants.signals[signal];

const stop = new AbortController();

/** Aborts when the runner tells this step to stop. */
export const cancelled = stop.signal;

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message || String(Reflect.get(error, "code")) : String(error));

/**
 * @param {"warning" | "error"} kind
 * @param {string} message
 */
export function annotate(kind, message) {
  console.log(`::${kind}::${message.replaceAll("%", "%25").replaceAll("\r", "%0D").replaceAll("\n", "%0A")}`);
}

/**
 * Runs a program to its end and gives its exit code. After a signal, nothing new is started.
 * @param {string} program
 * @param {string[]} args
 * @param {import("node:child_process").SpawnOptions} [options]
 * @returns {Promise<number>}
 */
export function run(program, args, options = {}) {
  if (received) return Promise.resolve(codeOf(received));
  return new Promise((resolve, reject) => {
    child = spawn(program, args, { stdio: ["ignore", "inherit", "inherit"], ...options });
    child.on("error", (error) => reject(new StepError(`Could not start ${program}: ${error.message}`, FAILED)));
    child.on("exit", (code, signal) => resolve(signal ? codeOf(signal) : (code ?? FAILED)));
  });
}

/**
 * Runs a step's body. The runner signals only this process, so each signal is passed on, and the step lasts
 * until Salvage has saved the work.
 * @param {() => Promise<number>} body
 */
export async function step(body) {
  for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM"])) {
    process.on(signal, () => {
      received = signal;
      stop.abort();
      child?.kill(signal);
    });
  }
  try {
    process.exitCode = await body();
  } catch (error) {
    if (!received) annotate("error", messageOf(error));
    process.exitCode = received ? codeOf(received) : error instanceof StepError ? error.code : FAILED;
  }
}
