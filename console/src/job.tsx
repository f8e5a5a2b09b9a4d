// One job, from its progress to its result.

import { dump } from "js-yaml";
import { useEffect, useState } from "preact/hooks";
import { hasEnded, type Job, post, relative, request, type Schemas, type Spec, session } from "./api";
import { Bundle } from "./bundle";
import { go, useAction, useLoad } from "./hooks";
import { Action, Fault, Lines, Scroller, Title, Waiting, when } from "./parts";
import { Result, Tables } from "./result";
import { Sharing } from "./sharing";
import { nameOf } from "./steps";

function useJob(id: string) {
  const [job, setJob] = useState<Job>();
  const [error, setError] = useState<Error>();
  useEffect(() => {
    const controller = new AbortController();
    async function follow() {
      for (let wait = 0; ; wait = 1) {
        const latest = await request<Job>(`v1/jobs/${id}`, {
          headers: { Prefer: `wait=${wait}` },
          signal: controller.signal,
        });
        setJob(latest);
        if (hasEnded(latest)) return;
      }
    }
    follow().catch((cause) => controller.signal.aborted || setError(cause));
    return () => controller.abort();
  }, [id]);
  return { job, setJob, error };
}

function Labels({ job, onChange }: { job: Job; onChange: (job: Job) => void }) {
  const { error, run } = useAction();
  const relabel = async (labels: Spec) =>
    onChange(await request(`v1/jobs/${job.id}`, { method: "PATCH", body: { labels } }));
  function add(event: SubmitEvent) {
    event.preventDefault();
    const given = new FormData(event.target as HTMLFormElement);
    run(() => relabel({ [String(given.get("label"))]: String(given.get("value")) }));
  }
  return (
    <details>
      <summary>Labels</summary>
      {Object.entries(job.labels).map(([label, value]) => (
        <div key={label} class="row">
          <span>
            {label}: {value}
          </span>
          <Action label={`Remove ${label}`} does={() => relabel({ [label]: null })}>
            Remove
          </Action>
        </div>
      ))}
      <form class="row" onSubmit={add}>
        <label>
          Label <input name="label" defaultValue="name" required />
        </label>
        <label>
          Value <input name="value" required />
        </label>
        <button type="submit" disabled={session()?.read_only}>
          Set
        </button>
      </form>
      <Fault error={error} />
    </details>
  );
}

function Provenance({ job }: { job: Job }) {
  const [isOpen, setIsOpen] = useState(false);
  const { value, error } = useLoad(isOpen ? job.state : null, () =>
    request<Schemas["Provenance"]>(`v1/jobs/${job.id}/provenance`),
  );
  return (
    <details onToggle={(event) => setIsOpen(event.currentTarget.open)}>
      <summary>Provenance</summary>
      <Lines lines={job.reading} />
      {value?.parents.map((parent) => (
        <p key={parent.job}>
          It builds on{" "}
          <a href={`#/jobs/${parent.job}`}>
            {String(parent.spec.task)} {parent.job}
          </a>
          .
        </p>
      ))}
      {value ? (
        <Scroller label="The record of this job">
          <pre>{dump({ ...value, parents: value.parents.map((parent) => parent.job) })}</pre>
        </Scroller>
      ) : (
        <Waiting error={error} />
      )}
    </details>
  );
}

function Sameness({ rerun }: { rerun: Schemas["Rerun"] }) {
  if (typeof rerun.identical !== "boolean") return null;
  const faults = [
    rerun.where && `The largest difference is ${rerun.largest_difference?.toPrecision(3)}, in ${rerun.where}.`,
    rerun.mismatches?.length && `Rows, columns or text differ in ${rerun.mismatches.join(", ")}.`,
  ];
  return <p>This repeats an earlier job. {faults.filter(Boolean).join(" ") || "Their tables are identical."}</p>;
}

export function JobPage({ id }: { id: string }) {
  const { job, setJob, error } = useJob(id);
  if (!job || error) return <Waiting error={error} />;
  const [path, { done, total, stage }] = [`v1/jobs/${id}`, job.progress];
  return (
    <>
      <Title>{nameOf(job)}</Title>
      <div class="row">
        <span role="status" class={`state ${job.state}`}>
          {job.state}
        </span>
        <span class="quiet">{when(job.created_at)}</span>
        {job.links.report && (
          <a class="button" href={relative(job.links.report)} target="_blank" rel="noreferrer">
            Open the report
          </a>
        )}
        {hasEnded(job) ? (
          <>
            <Action key="rerun" does={async () => go(`jobs/${(await post<Job>(`${path}/rerun`)).id}`)}>
              Run again
            </Action>
            <Action
              key="delete"
              confirmation="Delete this job and its results for good?"
              does={() => request(path, { method: "DELETE" }).then(() => go("jobs"))}
            >
              Delete
            </Action>
          </>
        ) : (
          <Action key="cancel" does={() => post<Job>(`${path}/cancel`).then(setJob)}>
            Cancel
          </Action>
        )}
      </div>
      {!hasEnded(job) && (
        <>
          <progress aria-label="Progress" value={done} max={total || 1} />
          <p>{stage ?? `${done} of ${total} parts are done.`}</p>
        </>
      )}
      <Fault error={job.error && { message: job.error.detail }} />
      {job.state === "succeeded" && (
        <>
          {job.rerun && <Sameness rerun={job.rerun} />}
          <Result job={job} />
          <Sharing job={job} />
          <Bundle job={job} />
        </>
      )}
      {job.state === "cancelled" && job.tables.length > 0 && <Tables job={job} />}
      <Labels job={job} onChange={setJob} />
      <Provenance job={job} />
    </>
  );
}
