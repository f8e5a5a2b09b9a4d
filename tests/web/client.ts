import createClient from "openapi-fetch";
import type { components, paths } from "./cogfit";

type Schemas = components["schemas"];
const client = createClient<paths>({ baseUrl: "http://127.0.0.1:8000" });

const fit: Schemas["FitSpec"] = {
  task: "fit",
  data: "ds_1",
  model: { name: "lba", rates: "gamma", parameters: { B: { formula: "~ emphasis" } } },
  method: { name: "ml" },
};
const job = (await client.POST("/v1/jobs", { body: fit })).data;
const done: number | undefined = job?.progress.done;
const effects: Schemas["EffectsSpec"] = { task: "effects", data: { job: "job_1", table: "estimates" }, formula: "~ a" };
await client.POST("/v1/pipelines", { body: { steps: { fit, effects } } });

// @ts-expect-error: a fit needs data
await client.POST("/v1/jobs", { body: { task: "fit", model: { name: "lba" } } });
// @ts-expect-error: only lba has rates
const wrong: Schemas["FitSpec"] = { task: "fit", data: "ds_1", model: { name: "lnr", rates: "gamma" } };
// @ts-expect-error: each task has its own spec
const other: Schemas["LassoSpec"] = fit;
