// The main step: `salvage action`, on the runner itself.
import { obtain } from "./binary.js";
import { onPath } from "./machine.js";
import { run, step } from "./process.js";

await step(async () => run(onPath("salvage")[0] ?? (await obtain()), ["action"]));
