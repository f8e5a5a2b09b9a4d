// Sliders that move a model's distributions of RT.

import { useState } from "preact/hooks";
import { post, type Schemas } from "./api";
import { loadCatalogue } from "./catalogue";
import { RtChart } from "./chart";
import { useLoad } from "./hooks";
import { Fault, Title, Waiting } from "./parts";

function Sliders({ model }: { model: string }) {
  const [values, setValues] = useState<Record<string, number>>({});
  const load = (given: typeof values) =>
    post<Schemas["Densities"]>(`v1/models/${model}/densities`, { values: given }, { isHarmless: true });
  const typical = useLoad(model, () => load({}));
  const moved = useLoad(typical.value ? JSON.stringify(values) : null, () => load(values), 30);
  if (!typical.value)
    return <Waiting error={typical.error}>Preparing the model. The first time takes up to a minute.</Waiting>;
  const { rt, correct, error, accuracy } = moved.latest ?? typical.value;
  return (
    <div class="columns wide">
      <div class="pinned">
        <RtChart
          label="Predicted RTs"
          times={rt}
          correct={correct}
          error={error}
          top={1.5 * Math.max(...typical.value.correct)}
        />
        <p role="status">Accuracy: {(100 * accuracy).toFixed(1)}%</p>
        <Fault error={moved.error} />
      </div>
      <div>
        {typical.value.sliders.map(({ name, meaning, value, lowest, highest }) => (
          <label key={name} class="slider">
            <span>
              {meaning} ({name}): {(values[name] ?? value).toFixed(2)}
            </span>
            <input
              type="range"
              min={Math.ceil(100 * lowest) / 100}
              max={highest}
              step={0.01}
              value={values[name] ?? value}
              onInput={(event) => setValues({ ...values, [name]: event.currentTarget.valueAsNumber })}
            />
          </label>
        ))}
        <button type="button" onClick={() => setValues({})}>
          Back to a typical person
        </button>
      </div>
    </div>
  );
}

export function Explorer({ model = "lba" }: { model?: string }) {
  const { value, error } = useLoad("", loadCatalogue);
  if (!value) return <Waiting error={error} />;
  const models = value.models.filter(({ has_densities }) => has_densities);
  return (
    <>
      <Title>Explore a model</Title>
      <nav class="row" aria-label="Models">
        {models.map(({ name }) => (
          <a key={name} class="button" href={`#/explore/${name}`} aria-current={name === model && "page"}>
            {name}
          </a>
        ))}
      </nav>
      <p>{models.find(({ name }) => name === model)?.meaning}</p>
      <Sliders model={model} />
    </>
  );
}
