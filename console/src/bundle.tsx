import { useState } from "preact/hooks";
import { download, type Job } from "./api";
import { Action } from "./parts";

export function Bundle({ job }: { job: Job }) {
  const [hasData, setHasData] = useState(true);
  return (
    <details>
      <summary>A bundle for a paper's supplement</summary>
      <p>
        One zip file holds this job and those that it builds on, with their results. Anyone can repeat them with{" "}
        <code>cogfit run</code>.
      </p>
      <div class="field">
        <label>
          <input type="checkbox" checked={hasData} onChange={() => setHasData(!hasData)} /> Include the data
        </label>
        <small>Without the data, it also lacks the reports, and the tables and figures that would show them.</small>
      </div>
      <Action changesNothing does={() => download(`v1/jobs/${job.id}/bundle?data=${hasData}`, `${job.id}.zip`)}>
        Download the bundle
      </Action>
    </details>
  );
}
