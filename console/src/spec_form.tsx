// A form for one job. The service checks every change, so its errors and its estimate of the time are always current.

import type { ComponentChildren } from "preact";
import { type Job, post, Refusal, type Spec, session } from "./api";
import { AsCode } from "./as_code";
import { type Field, FieldView } from "./fields";
import { go, useAction, useDraft, useLoad } from "./hooks";
import { count, Fault, Lines, Waiting } from "./parts";

export type Preview = { people: Spec[]; edges: number[]; correct: number[]; error: number[] };
export type Plan = {
  spec: Spec;
  warnings: string[];
  reading: string[];
  seconds: number | null;
  preview: Preview | null;
};

type Props = {
  first: Spec;
  fields: (spec: Spec, plan?: Plan) => Field[];
  above?: (plan: Plan) => ComponentChildren;
};

/** Finds the field whose place in the spec is nearest to the one that a refusal points at. */
function atFault(fields: Field[], error?: Error): Field | undefined {
  const pointer = error instanceof Refusal ? error.problem.pointer : undefined;
  const path = pointer
    ?.split("/")
    .slice(1)
    .map((name) => name.replaceAll("~1", "/").replaceAll("~0", "~"));
  if (!path?.length) return undefined;
  const around = fields.filter(({ at }) => at.every((name, k) => name === path[k]));
  const within = fields.filter(({ at }) => path.every((name, k) => name === at[k]));
  return around.toSorted((a, b) => b.at.length - a.at.length)[0] ?? (within.length === 1 ? within[0] : undefined);
}

function showFault(form: HTMLFormElement | null): void {
  const field = form?.querySelector(".field .fault")?.closest(".field");
  field?.querySelector<HTMLElement>("input, select")?.focus();
  field?.scrollIntoView({ block: "center" });
}

function duration(seconds: number): string {
  if (seconds < 5) return "a few seconds";
  if (seconds < 90) return `about ${5 * Math.round(seconds / 5)} seconds`;
  return `about ${count(Math.round(seconds / 60))} minutes`;
}

export function SpecForm({ first, fields, above }: Props) {
  const [spec, setSpec] = useDraft(`draft ${location.hash}`, first);
  const [written, readOnly] = [JSON.stringify(spec), session()?.read_only];
  const plan = useLoad(
    readOnly ? null : written,
    (signal) => post<Plan>("v1/jobs?dry_run=true", spec, { signal, isHarmless: true }),
    250,
  );
  const submission = useAction();
  const all = fields(spec, plan.latest);
  const culprit = atFault(all, plan.error);
  const view = (field: Field) => (
    <FieldView
      key={field.at.join("/")}
      field={field}
      spec={spec}
      onChange={setSpec}
      fault={field === culprit ? plan.error : undefined}
    />
  );
  function submit(event: SubmitEvent) {
    event.preventDefault();
    if (!plan.value) return;
    submission.run(async () => {
      const job = await post<Job>("v1/jobs", spec);
      go(`jobs/${job.id}`);
      await new Promise(() => {}); // The form stays busy until it has gone.
    });
  }
  const folded = Map.groupBy(
    all.filter(({ under }) => under),
    ({ under }) => under,
  );
  return (
    <form onSubmit={submit}>
      {above && plan.latest && !plan.error && above(plan.latest)}
      {all.filter(({ under }) => !under).map(view)}
      {[...folded].map(([heading, inside]) => (
        <details
          key={heading}
          ref={(details) => {
            if (details && culprit && inside.includes(culprit)) details.open = true;
          }}
        >
          <summary>{heading}</summary>
          <div class="columns">{inside.map(view)}</div>
        </details>
      ))}
      <AsCode spec={spec} onChange={setSpec} />
      <Lines kind="warnings" lines={plan.value?.warnings ?? []} />
      <div class="run">
        <button class="primary" type="submit" disabled={!plan.value} aria-busy={submission.isBusy}>
          Run
        </button>
        {readOnly && <p>This key is read-only, so it cannot start a job.</p>}
        {culprit && (
          <p>
            “{culprit.label}” needs a change.{" "}
            <button type="button" onClick={({ currentTarget }) => showFault(currentTarget.form)}>
              Show it
            </button>
          </p>
        )}
        {!readOnly && !culprit && !plan.value && <Waiting error={plan.error}>Checking…</Waiting>}
        {plan.value && <p role="status">It should take {duration(plan.value.seconds ?? 0)} of one core.</p>}
        <Fault error={submission.error} />
      </div>
    </form>
  );
}
