// A spec as YAML, Python and curl. The YAML can be changed, which reaches any option that a form lacks.

import { dump, load } from "js-yaml";
import { useState } from "preact/hooks";
import type { Json, Spec } from "./api";
import { Fault } from "./parts";

function python(value: Json | undefined, indent = ""): string {
  if (value === null || value === undefined) return "None";
  if (typeof value === "boolean") return value ? "True" : "False";
  if (typeof value !== "object") return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map((each) => python(each, indent)).join(", ")}]`;
  const inner = `${indent}    `;
  const lines = Object.entries(value).map(([name, each]) => `${inner}${python(name)}: ${python(each, inner)},\n`);
  return `{\n${lines.join("")}${indent}}`;
}

function forShell(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

export function AsCode({ spec, onChange }: { spec: Spec; onChange: (spec: Spec) => void }) {
  const [typed, setTyped] = useState<{ text: string; error?: Error }>();
  const url = new URL(".", location.href).href;
  function edit(text: string) {
    try {
      const changed = load(text);
      if ((changed as Spec | null)?.task !== spec.task) throw new Error(`This form needs "task: ${spec.task}".`);
      onChange(changed as Spec);
      setTyped({ text });
    } catch (error) {
      setTyped({ text, error: error as Error });
    }
  }
  const inPython = `import os\nfrom cogfit import Client\n\nclient = Client(${python(url)}, os.environ["COGFIT_API_KEY"])\njob = client.run(${python(spec)})\nprint(job.table())`;
  const byCurl = `curl ${forShell(`${url}v1/jobs`)} \\\n  -H "Authorization: Bearer $COGFIT_API_KEY" -H 'Prefer: wait=60' \\\n  --json ${forShell(JSON.stringify(spec))}`;
  return (
    <details class="code">
      <summary>The same job as YAML, Python and curl</summary>
      <label for="yaml">YAML, for cogfit run. You can change it here.</label>
      <textarea
        id="yaml"
        rows={10}
        spellcheck={false}
        value={typed?.text ?? dump(spec)}
        onInput={(event) => edit(event.currentTarget.value)}
        onBlur={() => typed?.error || setTyped(undefined)}
      />
      <Fault error={typed?.error} />
      <label for="python">Python</label>
      <textarea id="python" rows={10} readOnly value={inPython} />
      <label for="curl">curl</label>
      <textarea id="curl" rows={4} readOnly value={byCurl} />
    </details>
  );
}
