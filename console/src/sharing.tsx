import { useState } from "preact/hooks";
import { type Job, post, relative, request, type Schemas } from "./api";
import { useLoad } from "./hooks";
import { Action, Fault, when } from "./parts";

const LIVES = { "a week": 7, "a month": 30, "a year": 365 };

export function Sharing({ job }: { job: Job }) {
  const [days, setDays] = useState(30);
  const path = `v1/jobs/${job.id}/links`;
  const { latest: links, error, reload } = useLoad(path, () => request<Schemas["SharedLink"][]>(path));
  return (
    <details>
      <summary>Links for colleagues</summary>
      <p>Anyone who has a link can read the report, without a key.</p>
      {links?.map(({ id, report, expires_at }) => (
        <div key={id} class="field">
          <label for={id}>Link until {when(expires_at)}</label>
          <div class="row">
            <input
              id={id}
              readOnly
              value={new URL(relative(report), location.href).href}
              onFocus={(event) => event.currentTarget.select()}
            />
            <Action does={() => request(`${path}/${id}`, { method: "DELETE" }).then(reload)}>Revoke</Action>
          </div>
        </div>
      ))}
      <div class="row">
        <label for="life">It lasts</label>
        <select id="life" value={days} onChange={(event) => setDays(Number(event.currentTarget.value))}>
          {Object.entries(LIVES).map(([life, length]) => (
            <option key={life} value={length}>
              {life}
            </option>
          ))}
        </select>
        <Action does={() => post(path, { days }).then(reload)}>Make a link</Action>
      </div>
      <Fault error={error} />
    </details>
  );
}
