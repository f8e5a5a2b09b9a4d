// What a job found, with its warnings, figures and tables, and the ways to go on.

import { useState } from "preact/hooks";
import { download, type Job, relative, request, type Schemas } from "./api";
import { useLoad } from "./hooks";
import { Action, count, inWords, Lines, Scroller, Waiting } from "./parts";
import { STEPS } from "./steps";
import { JobTable, Rows } from "./table";

function Finding({ text }: { text: string }) {
  return text.split("\n\n").map((paragraph) => {
    const [lead, ...list] = paragraph.split("\n");
    return (
      <div key={paragraph} class="finding">
        <p>{lead}</p>
        <Lines lines={list} />
      </div>
    );
  });
}

function Meanings({ meanings }: { meanings: Record<string, string> }) {
  return Object.keys(meanings).length ? (
    <details>
      <summary>What these mean</summary>
      <Lines lines={Object.entries(meanings).map((pair) => pair.join(": "))} />
    </details>
  ) : null;
}

function Figure({ job, name, caption }: { job: Job; name: string; caption: string }) {
  const [hasFailed, setHasFailed] = useState(false);
  const path = relative(job.links[`figures/${name}`] ?? "");
  return (
    <figure>
      {hasFailed ? (
        <p class="fault">
          This figure has not been drawn. The report says why.{" "}
          <button type="button" onClick={() => setHasFailed(false)}>
            Try again
          </button>
        </p>
      ) : (
        <Scroller label={`The figure ${name}`}>
          <img src={path} alt={inWords(name)} loading="lazy" onError={() => setHasFailed(true)} />
        </Scroller>
      )}
      <figcaption>
        {caption}{" "}
        <a href={path} download={`${name}.svg`}>
          SVG
        </a>{" "}
        ·{" "}
        <a href={`${path}&format=png`} download={`${name}.png`}>
          PNG
        </a>
      </figcaption>
    </figure>
  );
}

export function Tables({ job }: { job: Job }) {
  const [name, setName] = useState(job.tables[0] ?? "");
  return (
    <section>
      <h2>Tables</h2>
      <div class="row">
        <label for="table">Table</label>
        <select id="table" value={name} onChange={(event) => setName(event.currentTarget.value)}>
          {job.tables.map((table) => (
            <option key={table}>{table}</option>
          ))}
        </select>
        {job.files.map((file) => (
          <Action key={file} changesNothing does={() => download(`v1/jobs/${job.id}/files/${file}`, file)}>
            Download {file}
          </Action>
        ))}
      </div>
      <JobTable key={name} job={job} name={name} />
    </section>
  );
}

function NextSteps({ job }: { job: Job }) {
  const steps = Object.entries(STEPS).filter(([, step]) => step.follows?.(job));
  const links = steps.map(([task, { title, purpose }]) => ({ path: `new/${task}/${job.id}`, title, purpose }));
  if (job.task === "simulate")
    links.push({ path: `fit/${job.id}`, title: "Fit these trials", purpose: "Does a fit find the values again?" });
  return links.length ? (
    <section>
      <h2>Go on from here</h2>
      <ul class="columns cards">
        {links.map(({ path, title, purpose }) => (
          <li key={path}>
            <a href={`#/${path}`}>{title}</a>
            <br />
            {purpose}
          </li>
        ))}
      </ul>
    </section>
  ) : null;
}

export function Result({ job }: { job: Job }) {
  const { value: summary, error } = useLoad(job.id, (signal) =>
    request<Schemas["Summary"]>(`v1/jobs/${job.id}/summary`, { signal }),
  );
  const main = summary?.table;
  return (
    <>
      <h2>Finding</h2>
      {summary ? <Finding text={summary.finding} /> : <Waiting error={error} />}
      {main?.total ? (
        <>
          <p class="quiet">
            {main.caption}{" "}
            {main.total > main.rows.length && `These are the first ${main.rows.length} of ${count(main.total)} rows.`}
          </p>
          <Rows label="The main result" columns={main.columns} rows={main.rows} />
          <Meanings meanings={{ ...main.legend, ...summary?.parameters }} />
        </>
      ) : null}
      {job.warnings.length > 0 && <h2>Warnings</h2>}
      <Lines kind="warnings" lines={job.warnings} />
      <NextSteps job={job} />
      {job.figures.length > 0 && <h2>Figures</h2>}
      {job.figures.map((name) => (
        <Figure key={name} job={job} name={name} caption={summary?.captions[name] ?? ""} />
      ))}
      <Tables job={job} />
      {summary && (
        <>
          <h2>Methods</h2>
          <p>{summary.methods}</p>
        </>
      )}
    </>
  );
}
