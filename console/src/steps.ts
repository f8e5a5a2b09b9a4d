// The forms of the tasks other than `fit`. Most go on from a job that has succeeded.

import { type Job, request, type Schemas, type Spec, withQuery } from "./api";
import { loadCatalogue, modelField } from "./catalogue";
import { asTerm, type Field, type Option, plain, valueAt, withValue } from "./fields";
import { when } from "./parts";

export type Form = { first: Spec; fields: Field[] };
type Step = {
  title: string;
  purpose: string;
  /** A step without this needs no earlier job. */
  follows?: (job: Job) => boolean;
  form: (job: Job) => Promise<Form>;
};

export function nameOf(job: Job): string {
  return job.labels.name ?? [job.task, valueAt(job.spec as Spec, ["model", "name"])].filter(Boolean).join(" of ");
}

/** A fit of nobody has no figure of its estimates, and nothing to build on. */
const isFit = (job: Job) => job.task === "fit" && job.figures.includes("estimates");
const estimatesOf = (job: Job) => ({ job: job.id, table: "estimates" });

async function jobsOf(task: string, except?: Job): Promise<Option[]> {
  const { items } = await request<Schemas["Page_Job_"]>(withQuery("v1/jobs", { task, state: "succeeded", limit: 50 }));
  return items.filter(({ id }) => id !== except?.id).map((job) => [job.id, `${nameOf(job)}, ${when(job.created_at)}`]);
}

/** Returns the parameters that a fit estimated, and the columns that tell its cells and its people apart. */
async function layoutOf(job: Job, withMatch = false) {
  const { items, columns } = await request<Schemas["TablePage"]>(`v1/jobs/${job.id}/tables/estimates?limit=300`);
  const rows = items.filter(({ status }) => status !== "fixed");
  const factors = columns.slice(1, columns.indexOf("parameter")).filter((column) => withMatch || column !== "match");
  return { parameters: [...new Set(rows.map(({ parameter }) => String(parameter)))], factors, rows };
}

/** Names each cell of a fit as a contrast would, such as B[emphasis=speed]. */
async function cellsOf(job: Job): Promise<string[]> {
  const { factors, rows } = await layoutOf(job, true);
  const names = rows.map((row) => {
    const levels = factors.filter((factor) => row[factor] !== null).map((factor) => `${factor}=${row[factor]}`);
    return `${row.parameter}${levels.length ? `[${levels.join(", ")}]` : ""}`;
  });
  return [...new Set(names)];
}

async function scansField(): Promise<Field> {
  return {
    at: ["features", "data", "job"],
    label: "Connectomes",
    help: "If yours are not listed, first make them from scans, under New analysis.",
    options: await jobsOf("connectome"),
    write: (id, spec) => withValue(spec, ["features", "data"], id && { job: id, table: "edges" }),
  };
}

async function simulation(task: string, trials: Field["kind"]): Promise<Form> {
  const fields: Field[] = [
    modelField(await loadCatalogue()),
    { at: ["participants"], label: "People", kind: "number" },
    { at: ["trials"], label: "Trials for each person", kind: trials },
  ];
  return {
    first: { task, model: { name: "lba" }, participants: 20, trials: trials === "number" ? 200 : [100, 400] },
    fields,
  };
}

const OF_A_PREDICTION: Field[] = [
  {
    at: ["estimator"],
    label: "Estimator",
    options: [
      ["lasso", "Lasso"],
      ["elastic_net", "Elastic net"],
      ["cpm", "Connectome-based predictive modelling"],
    ],
    placeholder: "Ridge",
    read: (estimator, spec) => (spec.task === "lasso" ? "lasso" : estimator),
    write: (estimator, spec) =>
      withValue(
        { ...spec, task: estimator === "lasso" ? "lasso" : "regress" },
        ["estimator"],
        estimator === "lasso" ? undefined : estimator,
      ),
  },
  { at: ["permutations"], label: "Permutations for a p value", kind: "number", placeholder: "The default" },
  { at: ["covariates", "data"], label: "A table of people", kind: "upload", under: "Confounds" },
  {
    at: ["covariates", "confounds"],
    label: "Its columns to control for",
    kind: "words",
    help: "Such as age, sex, motion.",
    under: "Confounds",
  },
];

export const STEPS: Record<string, Step> = {
  effects: {
    title: "Test effects",
    purpose: "Do the parameters differ between conditions or groups?",
    follows: isFit,
    async form(job) {
      const { parameters, factors } = await layoutOf(job);
      const fields: Field[] = [
        { at: ["formula"], label: "Predictors", help: "Such as ~ session, ~ group * condition, or ~ age." },
        {
          at: ["outcomes"],
          label: "Parameters",
          kind: "several",
          options: plain(parameters),
          help: "With none ticked, all are tested.",
        },
        {
          at: ["people", "data"],
          label: "A table of people",
          kind: "upload",
          help: "It has a row for each participant, with their group, age and the like.",
          under: "Groups and other facts about people",
        },
      ];
      const formula = `~ ${factors.map(asTerm).join(" * ") || "1"}`;
      return { first: { task: "effects", data: estimatesOf(job), formula }, fields };
    },
  },
  contrast: {
    title: "Compute a contrast",
    purpose: "How large is one difference in the population, and how sure is its sign?",
    follows: (job) => isFit(job) && job.tables.includes("population"),
    async form(job) {
      const cells = await cellsOf(job);
      const help = `Write arithmetic on this fit's cells, such as one minus another: ${cells.slice(0, 24).join(", ")}.`;
      return {
        first: { task: "contrast", job: job.id },
        fields: [{ at: ["contrasts", "contrast"], label: "Contrast", help }],
      };
    },
  },
  compare: {
    title: "Compare with other fits",
    purpose: "Which model of these trials predicts best?",
    follows: isFit,
    form: async (job) => ({
      first: { task: "compare", jobs: [job.id] },
      fields: [
        {
          at: ["jobs"],
          label: "Other fits of the same trials",
          kind: "several",
          options: await jobsOf("fit", job),
          lacks: (jobs) =>
            [jobs].flat().length < 2 && "Tick at least one. If there is none, first fit another model to these trials.",
        },
      ],
    }),
  },
  reliability: {
    title: "Check reliability",
    purpose: "Would these people's estimates come out alike another time?",
    follows: isFit,
    form: async (job) => ({
      first: { task: "reliability", job: job.id },
      fields: [
        {
          at: ["across"],
          label: "Between",
          options: plain(job.spec.by as string[]),
          placeholder: "Random halves of the trials",
        },
      ],
    }),
  },
  importance: {
    title: "Rank the parameters",
    purpose: "In which parameters do people differ most?",
    follows: isFit,
    form: async (job) => ({ first: { task: "importance", job: job.id }, fields: [] }),
  },
  power: {
    title: "Plan the next study",
    purpose: "How many people and trials would find this effect again?",
    follows: (job) => isFit(job) && job.tables.includes("coefficients"),
    async form(job) {
      const { items } = await request<Schemas["TablePage"]>(`v1/jobs/${job.id}/tables/coefficients?limit=300`);
      const terms = items.filter(({ term }) => term !== "intercept").map((row) => `${row.parameter}:${row.term}`);
      const fields: Field[] = [
        { at: ["test"], label: "Effect", options: plain([...new Set(terms)]) },
        { at: ["participants"], label: "Numbers of people", kind: "numbers", placeholder: "20, 30, 40, 60" },
        { at: ["trials"], label: "Numbers of trials", kind: "numbers", placeholder: "100, 200, 400" },
      ];
      return { first: { task: "power", job: job.id }, fields };
    },
  },
  regress: {
    title: "Predict from scans",
    purpose: "Does brain connectivity predict a parameter?",
    follows: isFit,
    form: async (job) => ({
      first: { task: "regress", outcome: { data: estimatesOf(job) } },
      fields: [
        await scansField(),
        { at: ["outcome", "parameter"], label: "Parameter", options: plain((await layoutOf(job)).parameters) },
        ...OF_A_PREDICTION,
      ],
    }),
  },
  outcome: {
    title: "Predict a trait",
    purpose: "Do these connectomes predict age, a score or a diagnosis?",
    follows: ({ task }) => task === "connectome",
    form: async (job) => ({
      first: { task: "regress", features: { data: { job: job.id, table: "edges" } } },
      fields: [
        { at: ["outcome", "data"], label: "A table with a row for each person", kind: "upload" },
        { at: ["outcome", "column"], label: "Its column to predict" },
        ...OF_A_PREDICTION,
      ],
    }),
  },
  predict: {
    title: "Apply to new people",
    purpose: "What does this model predict from other people's scans?",
    follows: ({ task }) => task === "regress" || task === "lasso",
    form: async (job) => ({ first: { task: "predict", job: job.id }, fields: [await scansField()] }),
  },
  connectome: {
    title: "Make connectomes",
    purpose: "Each person's regional time series become a matrix of connections.",
    form: async () => ({
      first: { task: "connectome" },
      fields: [
        { at: ["data"], label: "Scans", kind: "upload" },
        {
          at: ["kind"],
          label: "Kind",
          options: [
            ["partial", "Partial correlation"],
            ["pearson", "Pearson correlation"],
            ["tangent", "Tangent space"],
          ],
          placeholder: "The default",
        },
        { at: ["atlas"], label: "Atlas", options: [["power2011", "Power et al. (2011)"]], placeholder: "None" },
      ],
    }),
  },
  simulate: {
    title: "Simulate people",
    purpose: "The trials can then be fitted or downloaded.",
    form: () => simulation("simulate", "number"),
  },
  recover: {
    title: "Check a model's recovery",
    purpose: "How well do fits of so many trials find the true values?",
    form: () => simulation("recover", "numbers"),
  },
};
