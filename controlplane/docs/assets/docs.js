// Shows one group version at a time. The token stays in this page's memory, and goes only to this server.
"use strict";

const [controls, token, group, notice, swagger] = ["controls", "token", "group", "notice", "swagger"].map((id) =>
  document.getElementById(id),
);
const authorization = () => ({ Authorization: `Bearer ${token.value.trim()}` });
let ui;

async function read(path) {
  const response = await fetch(document.body.dataset.prefix + path, { headers: { ...authorization(), Accept: "application/json" } });
  const body = await response.json();
  if (!response.ok) throw new Error(`${response.status}: ${body.message}`);
  return body;
}

async function listGroups() {
  const paths = Object.keys((await read("/openapi/v3")).paths);
  const chosen = group.value || location.hash.slice(1);
  group.replaceChildren(...paths.map((path) => new Option(path.replace(/^apis?\//, ""), path, false, path === chosen)));
  group.disabled = false;
}

// `?resource=widgets` puts the routes of that resource at the top.
function withResourceFirst(paths, groupVersion) {
  const wanted = new URLSearchParams(location.search).get("resource");
  const resourceOf = (route) => route.replace(`/${groupVersion}/`, "").replace("namespaces/{namespace}/", "").split("/")[0];
  return { ...Object.fromEntries(Object.entries(paths).filter(([route]) => resourceOf(route) === wanted)), ...paths };
}

async function showGroup() {
  const path = group.value;
  const spec = await read(`/docs/schemas/${path}`);
  if (path !== group.value) return; // Another was chosen meanwhile.
  spec.paths = withResourceFirst(spec.paths, path);
  history.replaceState(null, "", `#${path}`);
  notice.textContent = "";
  swagger.hidden = false;
  if (ui) return ui.specActions.updateSpec(JSON.stringify(spec));
  ui = SwaggerUIBundle({
    domNode: swagger,
    spec,
    validatorUrl: null,
    defaultModelsExpandDepth: 0,
    requestInterceptor: (request) => ({ ...request, headers: { ...request.headers, ...authorization() } }),
  });
}

function report(error) {
  notice.textContent = `The documentation could not be loaded. ${error.message}`;
  swagger.hidden = true;
}

controls.addEventListener("submit", (event) => {
  event.preventDefault();
  listGroups().then(showGroup).catch(report);
});
group.addEventListener("change", () => showGroup().catch(report));
// Whoever comes back from defining a kind in a terminal finds its group in the list.
window.addEventListener("focus", () => group.disabled || listGroups().catch(report));
