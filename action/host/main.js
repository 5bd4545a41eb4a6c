// The main step: `salvage action`, on the runner itself.
import { build, onPath } from "./binary.js";
import { run, step } from "./process.js";

await step(async () => run(onPath("salvage") ?? (await build()), ["action"]));
