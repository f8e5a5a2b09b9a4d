import { type Job, request } from "./api";
import { useLoad } from "./hooks";
import { Title, Waiting } from "./parts";
import { SpecForm } from "./spec_form";
import { STEPS } from "./steps";

export function Step({ task, from }: { task: string; from?: string }) {
  const step = Object.hasOwn(STEPS, task) ? STEPS[task] : undefined;
  const { value, error } = useLoad(task, async () => {
    if (!step || (step.follows && !from)) throw new Error("There is no such page.");
    if (step.follows) return step.form(await request<Job>(`v1/jobs/${from}`));
    const { first, fields } = await step.form({} as Job);
    return { first: from ? { ...first, data: from } : first, fields };
  });
  if (!step || !value) return <Waiting error={error} />;
  return (
    <>
      <Title>{step.title}</Title>
      <p>
        {step.purpose} {step.follows && <a href={`#/jobs/${from}`}>Back to the job that this builds on</a>}
      </p>
      <SpecForm first={value.first} fields={() => value.fields} />
    </>
  );
}
