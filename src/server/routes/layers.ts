import { z } from "zod";
import { idSchema, insertionSchema, neighbourSchema, newFragmentSchema, textSchema } from "../../schemas.js";
import type { Api } from "../api.js";
import { pageByName, pageInOrder } from "../paging.js";
import { referenceParams as params, report, reportList } from "../report-route.js";
import { uploadOf, wholeNumber } from "../request.js";

const tag = "layers";
const path = "/v1/layers/:id";
const switchOrMove = z.union([z.strictObject({ enabled: z.boolean() }), neighbourSchema]);

/** A layer is a preset, so it is imported, exported, undone and deleted under `/v1/presets`. */
export function layerRoutes(api: Api): void {
  api.get("/v1/layers", reportList(tag, "listLayers", "List the presets as layers", {}), async ({ view, query }) =>
    pageByName(await view.layers.list(), query),
  );
  api.post(
    "/v1/layers",
    report(tag, "createLayer", "Make an empty layer", {
      body: z.strictObject({ name: idSchema, id: idSchema.optional() }),
    }),
    ({ view, body }) => view.layers.create(body),
  );
  api.get(path, report(tag, "getLayer", "Read a layer", { params }), ({ view, params }) => view.layers.show(params.id));
  api.patch(
    path,
    report(tag, "renameLayer", "Rename a layer", { params, body: z.strictObject({ name: idSchema }) }),
    ({ view, params, body }) => view.layers.rename(params.id, body.name),
  );
  api.get(
    `${path}/overview`,
    report(tag, "getLayerOverview", "Read a layer's counts, and the stacks that use it", { params }),
    ({ view, params }) => view.layers.overview(params.id),
  );
  const versions = z.strictObject({ from: wholeNumber, to: wholeNumber }).partial();
  api.get(
    `${path}/diff`,
    report(tag, "diffLayer", "Compare two versions of a layer", { params, querystring: versions }),
    ({ view, params, query }) => view.layers.diff(params.id, query),
  );
  scopeRoutes(api);
  fragmentRoutes(api);
  regexRoutes(api);
}

function scopeRoutes(api: Api): void {
  const scope = params.extend({ scope: idSchema });
  const entry = scope.extend({ fragment: idSchema });
  const entryPath = `${path}/scopes/:scope/entries/:fragment`;
  api.get(
    `${path}/scopes`,
    reportList(tag, "listScopes", "List a layer's scopes", { params }),
    async ({ view, params, query }) => pageInOrder(await view.layers.scopes.list(params.id), query),
  );
  api.get(`${path}/scopes/:scope`, report(tag, "getScope", "Read a scope", { params: scope }), ({ view, params }) =>
    view.layers.scopes.show(params.id, params.scope),
  );
  api.post(
    entryPath,
    report(tag, "addScopeEntry", "List a fragment in a scope", { params: entry, body: neighbourSchema }),
    ({ view, params: { id, scope, fragment }, body }) => view.layers.scopes.add(id, scope, fragment, body),
  );
  api.patch(
    entryPath,
    report(tag, "changeScopeEntry", "Enable, disable or move a scope's entry", { params: entry, body: switchOrMove }),
    ({ view, params: { id, scope, fragment }, body }) =>
      "enabled" in body
        ? view.layers.scopes[body.enabled ? "enable" : "disable"](id, scope, fragment)
        : view.layers.scopes.move(id, scope, fragment, body),
  );
  api.delete(
    entryPath,
    report(tag, "removeScopeEntry", "Take a fragment out of a scope", { params: entry }),
    ({ view, params: { id, scope, fragment } }) => view.layers.scopes.remove(id, scope, fragment),
  );
}

function fragmentRoutes(api: Api): void {
  const fragment = params.extend({ fragment: idSchema });
  const change = z.union([z.strictObject({ text: textSchema }), z.strictObject({ insertion: insertionSchema })]);
  const all = `${path}/fragments`;
  api.get(
    all,
    reportList(tag, "listFragments", "List a layer's fragments", { params }),
    async ({ view, params, query }) => pageInOrder(await view.layers.fragments.list(params.id), query),
  );
  api.post(
    all,
    report(tag, "addFragment", "Add a fragment", { params, body: newFragmentSchema }),
    ({ view, params, body }) => view.layers.fragments.add(params.id, body),
  );
  api.get(`${all}/:fragment`, report(tag, "getFragment", "Read a fragment", { params: fragment }), ({ view, params }) =>
    view.layers.fragments.show(params.id, params.fragment),
  );
  api.patch(
    `${all}/:fragment`,
    report(tag, "changeFragment", "Set a fragment's text or its insertion", { params: fragment, body: change }),
    ({ view, params: { id, fragment }, body }) =>
      "text" in body
        ? view.layers.fragments.setContent(id, fragment, body.text)
        : view.layers.fragments.setInsertion(id, fragment, body.insertion),
  );
  api.delete(
    `${all}/:fragment`,
    report(tag, "removeFragment", "Remove a fragment from the layer and its scopes", { params: fragment }),
    ({ view, params }) => view.layers.fragments.remove(params.id, params.fragment),
  );
}

function regexRoutes(api: Api): void {
  const rule = params.extend({ rule: idSchema });
  const all = `${path}/regex`;
  api.get(
    all,
    reportList(tag, "listRules", "List a layer's regex rules", { params }),
    async ({ view, params, query }) => pageInOrder(await view.layers.regex.list(params.id), query),
  );
  api.put(
    all,
    { config: { upload: true }, ...report(tag, "importRules", "Replace the rules with a file's", { params }) },
    (request) => request.view.layers.regex.import(request.params.id, uploadOf(request)),
  );
  api.get(`${all}/:rule`, report(tag, "getRule", "Read a regex rule", { params: rule }), ({ view, params }) =>
    view.layers.regex.show(params.id, params.rule),
  );
  api.patch(
    `${all}/:rule`,
    report(tag, "changeRule", "Enable, disable or move a regex rule", { params: rule, body: switchOrMove }),
    ({ view, params: { id, rule }, body }) =>
      "enabled" in body
        ? view.layers.regex[body.enabled ? "enable" : "disable"](id, rule)
        : view.layers.regex.move(id, rule, body),
  );
}
