// From trials to a fit: how they were read, the model, what varies with what, and the method.

import { type Json, request, type Schemas, type Spec } from "./api";
import { type Catalogue, loadCatalogue, modelField, modelOf } from "./catalogue";
import { RtChart } from "./chart";
import { asTerm, type Field, plain, valueAt, withValue } from "./fields";
import { useLoad } from "./hooks";
import { Lines, Title, Waiting } from "./parts";
import { type Plan, SpecForm } from "./spec_form";
import { Rows } from "./table";

type Source = { name: string; data: Json; columns: string[] };

async function loadSource(id: string): Promise<Source> {
  if (id.startsWith("job_")) {
    const { columns } = await request<Schemas["TablePage"]>(`v1/jobs/${id}/tables/trials?limit=1`);
    return { name: "simulated trials", data: { job: id, table: "trials" }, columns };
  }
  const { name, columns } = await request<Schemas["Dataset"]>(`v1/datasets/${id}`);
  return { name, data: id, columns };
}

function varying(parameter: Schemas["ParameterEntry"], columns: string[]): Field {
  const at = ["model", "parameters", parameter.name, "formula"];
  const usual = parameter.formula ? `${parameter.formula} * ` : "~ ";
  const formulaOf = (chosen: string[]) => usual + chosen.map(asTerm).join(" * ");
  return {
    at,
    label: `${parameter.meaning} (${parameter.name})`,
    kind: "several",
    options: plain(columns),
    under: "What varies with what",
    read: (formula) => columns.filter((column) => String(formula).slice(2).split(" * ").includes(asTerm(column))),
    write: (chosen, spec) => withValue(spec, at, chosen && formulaOf(chosen as string[])),
  };
}

function fitFields(catalogue: Catalogue, source: Source, spec: Spec, plan?: Plan): Field[] {
  const model = modelOf(catalogue, spec);
  const readAs = (role: string) => {
    const found = valueAt(plan?.spec, ["columns", role]);
    return (typeof found === "string" ? found : valueAt(found, ["column"])) as string | undefined;
  };
  const measured = ["participant", "rt", "correct", "response"].map(readAs);
  const conditions = source.columns.filter((column) => !measured.includes(column));
  const under = "Which column is which";
  return [
    modelField(catalogue),
    {
      at: ["method", "name"],
      label: "Method",
      kind: "radios",
      options: catalogue.methods
        .filter(({ name }) => model?.methods.includes(name))
        .map(({ name, meaning }) => [name, `${meaning} (${name})`]),
      read: (name) => name ?? "map",
    },
    { at: ["labels", "name"], label: "A name for this fit", placeholder: "Optional" },
    ...(model?.roles ?? []).map(
      ({ name, meaning }): Field => ({
        at: ["columns", name],
        label: name,
        help: meaning,
        options: plain(source.columns),
        placeholder: readAs(name) ? `Found: ${readAs(name)}` : plan ? "None found" : "Automatic",
        under,
      }),
    ),
    {
      at: ["units", "rt"],
      label: "Unit of RT",
      options: [
        ["s", "Seconds"],
        ["ms", "Milliseconds"],
      ],
      placeholder: "As found",
      under,
    },
    {
      at: ["select", "rt"],
      label: "The shortest and the longest RT to keep",
      kind: "numbers",
      help: "In seconds, such as 0.2, 3.",
      placeholder: "All",
      lacks: (ends) => [ends].flat().length !== 2 && "Give two numbers.",
      under: "Which trials count",
    },
    {
      at: ["select", "min_trials"],
      label: "The fewest trials that a fit needs",
      kind: "number",
      under: "Which trials count",
    },
    ...(model?.parameters ?? [])
      .filter(({ fixed }) => fixed === null)
      .map((parameter) => varying(parameter, conditions)),
    {
      at: ["by"],
      label: "Fit each level apart, such as each session",
      kind: "several",
      options: plain(conditions),
      under: "What varies with what",
    },
  ];
}

function Reading({ plan: { reading, preview } }: { plan: Plan }) {
  const doubled = (numbers: number[]) => numbers.flatMap((number) => [number, number]);
  return (
    <section>
      <h2>How the data were read</h2>
      <div class="columns wide">
        <Lines lines={reading} />
        {preview && (
          <RtChart
            label="All RTs"
            times={doubled(preview.edges).slice(1, -1)}
            correct={doubled(preview.correct)}
            error={doubled(preview.error)}
          />
        )}
      </div>
      {preview && (
        <details>
          <summary>{preview.people.length < 100 ? "The people" : "The first hundred people"}</summary>
          <Rows label="People" columns={["participant", "trials", "accuracy", "mean_rt"]} rows={preview.people} />
        </details>
      )}
      <h2>What to fit</h2>
    </section>
  );
}

export function Fit({ id }: { id: string }) {
  const { value, error } = useLoad(id, () => Promise.all([loadCatalogue(), loadSource(id)]));
  if (!value) return <Waiting error={error} />;
  const [catalogue, source] = value;
  return (
    <>
      <Title>{`Fit a model to ${source.name}`}</Title>
      <SpecForm
        first={{ task: "fit", data: source.data, model: { name: "lba" } }}
        fields={(spec, plan) => fitFields(catalogue, source, spec, plan)}
        above={(plan) => <Reading plan={plan} />}
      />
    </>
  );
}
