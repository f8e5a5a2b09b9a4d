// Small pieces that several pages have.

import type { ComponentChildren } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { session } from "./api";
import { useAction } from "./hooks";

/** It takes the focus, so that a keyboard or a screen reader starts from the top of each new page. */
export function Title({ children }: { children: string }) {
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => {
    document.title = `${children} · cogfit`;
  }, [children]);
  useEffect(() => heading.current?.focus(), []);
  return (
    <h1 ref={heading} tabIndex={-1}>
      {children}
    </h1>
  );
}

export function Fault({ error, id }: { error?: { message: string } | null; id?: string }) {
  return error ? (
    <p class="fault" role="alert" id={id}>
      {error.message}
    </p>
  ) : null;
}

export function Waiting({ error, children = "Loading…" }: { error?: Error; children?: string }) {
  return error ? (
    <Fault error={error} />
  ) : (
    <p class="quiet" role="status">
      {children}
    </p>
  );
}

type ActionProps = {
  does: () => Promise<unknown>;
  children: ComponentChildren;
  label?: string;
  confirmation?: string;
  changesNothing?: boolean;
};

export function Action({ does, children, label, confirmation, changesNothing }: ActionProps) {
  const { isBusy, error, run } = useAction();
  const disabled = !changesNothing && session()?.read_only;
  const onClick = () => (!confirmation || confirm(confirmation)) && run(does);
  return (
    <>
      <button type="button" aria-label={label} aria-busy={isBusy} disabled={disabled} onClick={onClick}>
        {children}
      </button>
      <Fault error={error} />
    </>
  );
}

export function Lines({ lines, kind }: { lines: string[]; kind?: string }) {
  return lines.length ? (
    <ul class={kind}>
      {lines.map((line) => (
        <li key={line}>{line}</li>
      ))}
    </ul>
  ) : null;
}

/** What is too wide scrolls inside this, by keyboard too. */
export function Scroller({ label, children }: { label: string; children: ComponentChildren }) {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: A keyboard can scroll only what has the focus.
    <section class="scroller" aria-label={label} tabIndex={0}>
      {children}
    </section>
  );
}

export function when(time: string): string {
  return new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

export function count(number: number): string {
  return number.toLocaleString("en");
}

export function inWords(name: string): string {
  return name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");
}
