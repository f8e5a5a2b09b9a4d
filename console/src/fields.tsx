// A form's fields, each of which shows and changes one place in a spec.

import { useId, useState } from "preact/hooks";
import type { Json, Spec } from "./api";
import { Fault } from "./parts";
import { Upload } from "./upload";

export type Option = [value: string, label: string];
export type Field = {
  /** Its place in the spec. */
  at: string[];
  label: string;
  help?: string;
  options?: Option[];
  /** `several` takes any of the options, and `radios` shows them all. Otherwise options make a menu. */
  kind?: "date" | "number" | "numbers" | "words" | "several" | "radios" | "upload";
  placeholder?: string;
  /** It is folded away under this heading. */
  under?: string;
  /** This says what is lacking, where the service's words would be a programmer's. */
  lacks?: (value: Json | undefined) => string | false;
  /** These convert, where the spec holds something other than what the field shows. */
  read?: (value: Json | undefined, spec: Spec) => Json | undefined;
  write?: (value: Json | undefined, spec: Spec) => Spec;
};

export function valueAt(spec: Json | undefined, at: string[]): Json | undefined {
  return at.reduce((part, name) => (part as Spec | undefined)?.[name], spec);
}

/** A value of undefined is removed, along with each object that it leaves empty. */
export function withValue(spec: Spec, [name = "", ...rest]: string[], value: Json | undefined): Spec {
  const inner = rest.length ? withValue((spec[name] ?? {}) as Spec, rest, value) : value;
  const { [name]: _, ...others } = spec;
  return inner === undefined || (rest.length && !Object.keys(inner as Spec).length)
    ? others
    : { ...spec, [name]: inner };
}

export function plain(names: string[]): Option[] {
  return names.map((name) => [name, name]);
}

/** A formula takes any other name between backticks. */
export function asTerm(column: string): string {
  return /^[A-Za-z_][\w.]*$/.test(column) ? column : `\`${column}\``;
}

/** What is not a number goes to the service as it was typed, which then says what is wrong. */
function asNumber(text: string): Json {
  return Number.isFinite(Number(text)) ? Number(text) : text;
}

function parsed(text: string, kind: Field["kind"]): Json | undefined {
  if (!text.trim()) return undefined;
  if (kind === "numbers")
    return text
      .split(/[\s,]+/)
      .filter(Boolean)
      .map(asNumber);
  if (kind === "words")
    return text
      .split(",")
      .map((word) => word.trim())
      .filter(Boolean);
  return kind === "number" ? asNumber(text) : text;
}

type Props = { field: Field; spec: Spec; onChange: (spec: Spec) => void; fault?: Error };

export function FieldView({ field, spec, onChange, fault }: Props) {
  const { at, label, help, options, kind, read = (held) => held } = field;
  const [id, value] = [useId(), read(valueAt(spec, at), spec)];
  const [typed, setTyped] = useState<string>();
  const change = (given: Json | undefined) => onChange(field.write?.(given, spec) ?? withValue(spec, at, given));
  const notes = (
    <div id={`${id}-notes`}>
      <Fault error={fault && { message: field.lacks?.(value) || fault.message }} />
      {help && <small>{help}</small>}
    </div>
  );
  if (kind === "upload") {
    return (
      <div class="field">
        <Upload
          label={label}
          onStored={(dataset) => {
            setTyped(dataset.name);
            change(dataset.id);
          }}
        />
        {value && <p role="status">{typed ? `Stored: ${typed}` : "Your upload is stored."}</p>}
        {notes}
      </div>
    );
  }
  if (kind === "several" || kind === "radios") {
    const chosen = [value ?? []].flat();
    const toggle = (option: string) => {
      const changed = chosen.includes(option) ? chosen.filter((each) => each !== option) : [...chosen, option];
      change(kind === "radios" ? option : changed.length ? changed : undefined);
    };
    return (
      <fieldset class={`field ${kind}`} aria-describedby={`${id}-notes`}>
        <legend>{label}</legend>
        {options?.map(([option, text]) => (
          <label key={option}>
            <input
              type={kind === "radios" ? "radio" : "checkbox"}
              name={id}
              checked={chosen.includes(option)}
              onChange={() => toggle(option)}
            />
            <span>{text}</span>
          </label>
        ))}
        {notes}
      </fieldset>
    );
  }
  const shared = { id, "aria-invalid": Boolean(fault), "aria-describedby": `${id}-notes` };
  const shown = [value ?? []].flat().join(", ");
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {options ? (
        <select {...shared} value={shown} onChange={(event) => change(event.currentTarget.value || undefined)}>
          <option value="">{field.placeholder ?? "Choose…"}</option>
          {options.map(([option, text]) => (
            <option key={option} value={option}>
              {text}
            </option>
          ))}
        </select>
      ) : (
        <input
          {...shared}
          {...(kind === "date" ? { type: "date" as const } : { type: "text" as const })}
          value={typed ?? shown}
          placeholder={field.placeholder}
          onBlur={() => setTyped(undefined)}
          onInput={({ currentTarget }) => {
            setTyped(currentTarget.value);
            change(parsed(currentTarget.value, kind));
          }}
        />
      )}
      {notes}
    </div>
  );
}
