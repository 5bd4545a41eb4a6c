// The main step: `salvage action`, on the runner itself.
import { obtain } from "./binary.js";
import { onPath } from "./machine.js";
import { run, step } from "./process.js";

// After a cancel the runner's time is short, and a build counts toward it.
process.env.SALVAGE_STEP_BEGAN = String(Date.now());
await step(async () => run(onPath("salvage")[0] ?? (await obtain()), ["action"]));
