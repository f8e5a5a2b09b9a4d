// What the service can fit, and the fields that follow from that.

import { request, type Schemas, type Spec } from "./api";
import { type Field, valueAt } from "./fields";

export type Catalogue = Schemas["Catalogue"];

export function loadCatalogue(): Promise<Catalogue> {
  return request("v1/models");
}

export function modelOf(catalogue: Catalogue, spec: Spec): Schemas["ModelEntry"] | undefined {
  return catalogue.models.find(({ name }) => name === valueAt(spec, ["model", "name"]));
}

/** Another model has other parameters and methods, and may lack some of the roles. */
export function modelField(catalogue: Catalogue): Field {
  return {
    at: ["model", "name"],
    label: "Model",
    kind: "radios",
    options: catalogue.models.map(({ name, meaning }) => [name, `${meaning} (${name})`]),
    write(name, { method: _, columns, ...spec }) {
      const roles = modelOf(catalogue, { model: { name } })?.roles.map((role) => role.name) ?? [];
      const kept = Object.entries(columns ?? {}).filter(([role]) => roles.includes(role));
      return { ...spec, model: { name }, ...(kept.length && { columns: Object.fromEntries(kept) }) };
    },
  };
}
