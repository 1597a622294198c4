// Scores a model on the starter set and prints its accuracy: node evaluate.js HOST:PORT MODEL
import { createClient } from "@connectrpc/connect";
import { createGrpcTransport } from "@connectrpc/connect-node";

import { LevelSchema } from "./generated/tacit/v1/dataset_pb.js";
import { OrchestratorService } from "./generated/tacit/v1/orchestrator_pb.js";
import { RunState } from "./generated/tacit/v1/run_pb.js";

const [address, model] = process.argv.slice(2);
const client = createClient(OrchestratorService, createGrpcTransport({ baseUrl: `http://${address}` }));

let run = await client.createRun({ run: { model, settings: { shots: [0, 32], limit: 12 } } });
for await (run of client.watchRun({ name: run.name })) {
  console.error(`${run.progress.done} of ${run.progress.total} answers`);
}
if (run.state !== RunState.SUCCEEDED) {
  throw new Error(`${run.name} did not succeed: ${run.failure || "it was cancelled"}`);
}

const report = await client.getReport({ run: run.name });
for (const { level, shots, category, accuracy } of report.results) {
  if (category === "all" && accuracy !== undefined) {
    console.log(`${LevelSchema.value[level].name}, ${shots} shots: accuracy ${accuracy.toFixed(2)}`);
  }
}
