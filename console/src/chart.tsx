// Correct and error RTs on one axis, as curves or as a histogram's steps.

const [WIDTH, HEIGHT, MARGIN] = [420, 190, 12];
const BASE = HEIGHT - 36;

type Props = { label: string; times: number[]; correct: number[]; error: number[]; top?: number };

function ticks(end: number): number[] {
  const power = 10 ** Math.floor(Math.log10(end / 3));
  const step = ([1, 2, 5].find((factor) => end / (factor * power) < 7) ?? 5) * power;
  return Array.from({ length: Math.floor(end / step) + 1 }, (_, k) => Number((k * step).toPrecision(3)));
}

export function RtChart({ label, times, correct, error, top = 0 }: Props) {
  const [end, highest] = [times.at(-1) || 1, Math.max(top, ...correct, ...error) || 1];
  const x = (time: number) => MARGIN + ((WIDTH - 2 * MARGIN) * time) / end;
  const area = (heights: number[]) =>
    `${x(0)},${BASE} ${times.map((time, k) => `${x(time)},${BASE - ((BASE - 4) * (heights[k] ?? 0)) / highest}`).join(" ")} ${x(end)},${BASE}`;
  return (
    <figure class="chart">
      <svg viewBox={`0 0 ${WIDTH} ${HEIGHT}`} role="img" aria-label={label}>
        <polyline class="correct" points={area(correct)} />
        <polyline class="error" points={area(error)} />
        {ticks(end).map((tick) => (
          <text key={tick} x={x(tick)} y={BASE + 15}>
            {tick}
          </text>
        ))}
        <text x={WIDTH / 2} y={HEIGHT - 3}>
          RT (s)
        </text>
      </svg>
      <figcaption>
        {label}: <span class="correct">correct (solid)</span> and <span class="error">errors (dashed)</span>.
      </figcaption>
    </figure>
  );
}
