// The post step finishes what a killed main step left. It looks for the binary afresh, since not every runner
// passes state to it. With no binary, the main step never started an agent, and there is nothing to finish.
import { built, onPath } from "./binary.js";
import { run, step } from "./process.js";

await step(async () => {
  const binary = built() ?? onPath("salvage");
  return binary ? run(binary, ["post"]) : 0;
});
