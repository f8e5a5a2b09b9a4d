import { finish } from "./api";
import { go } from "./hooks";
import { Action, Title } from "./parts";
import { Upload } from "./upload";

const EXAMPLE = {
  task: "simulate",
  model: { name: "lba", parameters: { B: { formula: "~ emphasis" } } },
  factors: { emphasis: ["accuracy", "speed"] },
  values: { "B:emphasis[speed]": { normal: [-0.4, 0.15] } },
  participants: 12,
  trials: 300,
  labels: { name: "Example: speed against accuracy" },
  seed: 1,
};

export function Start() {
  return (
    <>
      <Title>New analysis</Title>
      <p>
        Give cogfit your trials as your experiment saved them. You will see how they were read before anything is
        fitted.
      </p>
      <Upload label="Trials" onStored={({ id, kind }) => go(kind === "table" ? `fit/${id}` : `new/connectome/${id}`)} />
      <h2>No data yet?</h2>
      <p>The example has 12 simulated people, who were told to be fast on some trials and accurate on others.</p>
      <div class="row">
        <Action does={async () => go(`fit/${(await finish(EXAMPLE)).id}`)}>Take the example</Action>
        <a class="button" href="#/new/simulate">
          Simulate people
        </a>
        <a class="button" href="#/new/recover">
          Check a model's recovery
        </a>
        <a class="button" href="#/new/connectome">
          Make connectomes from scans
        </a>
      </div>
    </>
  );
}
