// The post step finishes what a killed main step left. It looks for the binary afresh, since not every runner
// passes state to it. With no binary, the main step never started an agent, and there is nothing to finish.
import { obtained } from "./binary.js";
import { onPath } from "./machine.js";
import { run, step } from "./process.js";

await step(async () => {
  const binary = obtained() ?? onPath("salvage")[0];
  return binary ? run(binary, ["post"]) : 0;
});
