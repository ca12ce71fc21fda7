// The form that is made from a schema: adding rows, the names that a picker offers, and Enter in a text.
(() => {
  const NAMESPACE = "f-6d65746164617461-6e616d657370616365"; // the input of metadata.namespace

  function addRow(rows) {
    const blank = rows.querySelector(":scope > template");
    const number = rows.querySelectorAll(":scope > .added").length;
    blank.insertAdjacentHTML("beforebegin", blank.innerHTML.replaceAll(`${rows.id}-new`, `${rows.id}-n${number}`));
    return blank.previousElementSibling;
  }

  function valueOf(form, name) {
    const input = form.elements[name];
    if (input?.matches("select")) return input.value && String(JSON.parse(input.value));
    return input?.value;
  }

  async function offerNames(input) {
    const { query, siblings } = JSON.parse(input.dataset.picker);
    const typed = Object.entries(siblings).map(([field, name]) => [field, valueOf(input.form, name)]);
    const { namespace, ...narrowing } = Object.fromEntries(typed.filter(([, value]) => value));
    const within = namespace || valueOf(input.form, NAMESPACE) || input.dataset.namespace;
    const address = `${input.dataset.source}?${new URLSearchParams({ ...query, ...narrowing, in: within })}`;
    input.dataset.asked = address;
    // With no answer, as after the session has ended, the name can still be typed.
    const { names } = await fetch(address, { redirect: "manual" }).then((reply) => reply.json()).catch(() => ({ names: [] }));
    if (input.dataset.asked === address) input.list.replaceChildren(...names.map((name) => new Option("", name)));
  }

  document.addEventListener("click", ({ target }) => {
    if (!target.matches("[data-add-row]")) return;
    addRow(target.parentElement).querySelector("input:not([type=hidden]), textarea, select").focus();
  });

  document.addEventListener("focusin", ({ target }) => {
    if (target.matches("[data-picker]")) offerNames(target);
  });

  // A text of one line behaves as an input does, so that Enter puts no unseen line break after a password.
  document.addEventListener("keydown", (event) => {
    const area = event.target;
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    if (!area.matches("textarea.text") || area.value.includes("\n")) return;
    event.preventDefault();
    area.form.querySelector("button:not([type=button])").click();
  });
})();
