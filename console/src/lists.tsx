// The project's jobs and datasets.

import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { type Job, request, type Schemas, type Spec, withQuery } from "./api";
import { loadCatalogue } from "./catalogue";
import { type Field, FieldView, plain } from "./fields";
import { useDraft, useLoad } from "./hooks";
import { Action, count, Title, Waiting, when } from "./parts";
import { nameOf } from "./steps";

type ListProps<T> = {
  path: string;
  query?: Spec;
  none: string;
  item: (item: T, reload: () => void) => ComponentChildren;
};

function List<T extends { id: string }>({ path, query, none, item }: ListProps<T>) {
  const [cursors, setCursors] = useState<string[]>([]);
  const page = withQuery(path, { ...(query as Record<string, string>), limit: 25, cursor: cursors.at(-1) });
  const { value, error, reload } = useLoad(
    page,
    (signal) => request<{ items: T[]; next_cursor: string | null }>(page, { signal }),
    query ? 150 : 0,
  );
  if (!value) return <Waiting error={error} />;
  const { items, next_cursor } = value;
  return (
    <>
      {items.length ? (
        <ul class="list">
          {items.map((each) => (
            <li key={each.id}>{item(each, reload)}</li>
          ))}
        </ul>
      ) : (
        <p role="status">{none}</p>
      )}
      <div class="row">
        {cursors.length > 0 && (
          <button type="button" onClick={() => setCursors(cursors.slice(0, -1))}>
            Newer
          </button>
        )}
        {next_cursor && (
          <button type="button" onClick={() => setCursors([...cursors, next_cursor])}>
            Older
          </button>
        )}
      </div>
    </>
  );
}

export function Jobs({ dataset }: { dataset?: string }) {
  const [filters, setFilters] = useDraft<Spec>("search", {});
  const { value: catalogue } = useLoad("", loadCatalogue);
  const names = (entries: { name: string }[] = []) => plain(entries.map(({ name }) => name));
  const fields: Field[] = [
    { at: ["task"], label: "Task", options: names(catalogue?.tasks), placeholder: "Any" },
    { at: ["model"], label: "Model", options: names(catalogue?.models), placeholder: "Any" },
    {
      at: ["state"],
      label: "State",
      options: plain(["waiting", "queued", "running", "succeeded", "failed", "cancelled"]),
      placeholder: "Any",
    },
    { at: ["label"], label: "Label", placeholder: "study:pilot" },
    { at: ["since"], label: "From", kind: "date" },
    { at: ["until"], label: "Before", kind: "date" },
  ];
  const query = { ...filters, dataset };
  const item = (job: Job) => (
    <>
      <a href={`#/jobs/${job.id}`}>{nameOf(job)}</a>
      <span class={`state ${job.state}`}>{job.state}</span>
      <span class="quiet">
        {[
          job.task,
          when(job.created_at),
          ...Object.entries(job.labels)
            .filter(([label]) => label !== "name")
            .map((pair) => pair.join(":")),
        ].join(" · ")}
      </span>
    </>
  );
  return (
    <>
      <Title>{dataset ? "Jobs of one dataset" : "Jobs"}</Title>
      <search class="columns filters">
        {fields.map((field) => (
          <FieldView key={field.label} field={field} spec={filters} onChange={setFilters} />
        ))}
      </search>
      <List key={JSON.stringify(query)} path="v1/jobs" query={query} none="No job matches." item={item} />
    </>
  );
}

export function Datasets() {
  const [filters, setFilters] = useState<Spec>({});
  const item = ({ id, name, kind, shape, created_at }: Schemas["Dataset"], reload: () => void) => (
    <>
      <strong>{name}</strong>
      <span class="quiet">
        {count(shape.rows)} {kind === "table" ? "rows" : "files"} · {when(created_at)}
      </span>
      {kind === "table" ? (
        <a href={`#/fit/${id}`}>Fit a model</a>
      ) : (
        <a href={`#/new/connectome/${id}`}>Make connectomes</a>
      )}
      <a href={`#/datasets/${id}`}>Its jobs</a>
      <Action
        label={`Delete ${name}`}
        confirmation={`Delete ${name} for good?`}
        does={() => request(`v1/datasets/${id}`, { method: "DELETE" }).then(reload)}
      >
        Delete
      </Action>
    </>
  );
  return (
    <>
      <Title>Datasets</Title>
      <search>
        <FieldView field={{ at: ["name"], label: "Name" }} spec={filters} onChange={setFilters} />
      </search>
      <List
        key={filters.name}
        path="v1/datasets"
        query={filters}
        none={filters.name ? "No dataset matches." : "Nothing has been uploaded yet."}
        item={item}
      />
    </>
  );
}
