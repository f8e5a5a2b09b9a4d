// Tables. The service pages and sorts a job's, so that one of any length opens at once.

import { useState } from "preact/hooks";
import { download, type Job, request, type Schemas, withQuery } from "./api";
import { useLoad } from "./hooks";
import { Action, count, Fault, Scroller, Waiting } from "./parts";

const [PAGE, MOST_COLUMNS] = [50, 60];

type Order = { sort?: string; descending?: boolean };
type RowsProps = {
  label: string;
  columns: string[];
  rows: Record<string, unknown>[];
  order?: Order;
  onOrder?: (order: Order) => void;
};

function cell(value: unknown): string {
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value !== "number") return String(value ?? "");
  const size = Math.abs(value);
  const text = Number.isInteger(value)
    ? String(value)
    : size < 0.001
      ? value.toExponential(1)
      : value.toFixed(size < 100 ? 3 : 1);
  return text.replace("-", "−");
}

export function Rows({ label, columns, rows, order, onOrder }: RowsProps) {
  const shown = columns.slice(0, MOST_COLUMNS);
  const kind = (column: string) => (rows.some((row) => typeof row[column] === "number") ? "number" : undefined);
  const direction = (column: string) =>
    order?.sort === column ? (order.descending ? "descending" : "ascending") : undefined;
  return (
    <>
      <Scroller label={label}>
        <table>
          <thead>
            <tr>
              {shown.map((column) => (
                <th key={column} scope="col" class={kind(column)} aria-sort={direction(column)}>
                  {onOrder ? (
                    <button
                      type="button"
                      onClick={() => onOrder({ sort: column, descending: direction(column) === "ascending" })}
                    >
                      {column}
                    </button>
                  ) : (
                    column
                  )}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.map((row) => (
              <tr key={row}>
                {shown.map((column) => (
                  <td key={column} class={typeof row[column] === "number" ? "number" : undefined}>
                    {cell(row[column])}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </Scroller>
      {columns.length > shown.length && (
        <p>
          These are the first {MOST_COLUMNS} of {count(columns.length)} columns.
        </p>
      )}
    </>
  );
}

export function JobTable({ job, name }: { job: Job; name: string }) {
  const [order, setOrder] = useState<Order>({});
  // Each page that has been passed is kept by its cursor, for the way back.
  const [passed, setPassed] = useState<{ cursor: string; first: number }[]>([]);
  const { cursor, first = 0 } = passed.at(-1) ?? {};
  const table = `v1/jobs/${job.id}/tables/${name}`;
  const path = withQuery(table, { limit: PAGE, cursor, ...order });
  const { value, latest: page, error } = useLoad(path, (signal) => request<Schemas["TablePage"]>(path, { signal }));
  if (!page) return <Waiting error={error} />;
  const [end, next] = [first + page.items.length, value?.next_cursor];
  return (
    <>
      <Fault error={error} />
      <Rows
        label={`The table ${name}`}
        columns={page.columns}
        rows={page.items}
        order={order}
        onOrder={(changed) => {
          setOrder(changed);
          setPassed([]);
        }}
      />
      <div class="row">
        <span role="status">
          {!value ? "…" : page.total ? `Rows ${count(first + 1)} to ${count(end)} of ${count(page.total)}` : "No rows"}
        </span>
        <button type="button" disabled={!passed.length} onClick={() => setPassed(passed.slice(0, -1))}>
          Previous
        </button>
        <button
          type="button"
          disabled={!page.next_cursor}
          onClick={() => next && setPassed([...passed, { cursor: next, first: end }])}
        >
          Next
        </button>
        <Action changesNothing does={() => download(`${table}?format=csv`, `${name}.csv`)}>
          Download CSV
        </Action>
      </div>
    </>
  );
}
