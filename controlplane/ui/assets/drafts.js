// Keeps what is typed in a form with `data-draft` in this tab's storage, and offers it when its owner returns.
// A draft is the form's fields. It is restored by posting them with `action=back`, so the server draws any added rows.
// Of a draft that may hold secret values, only the fact that there was one is stored.
addEventListener("DOMContentLoaded", () => {
  const PREFIX = "draft ";
  const CSRF = "csrfmiddlewaretoken";
  const SECRET = /\b(Secret|stringData)\b/;
  const owner = document.querySelector("meta[name=draft-owner]").content;
  const stored = () => Object.keys(sessionStorage).filter((key) => key.startsWith(PREFIX));
  const load = (key) => JSON.parse(sessionStorage.getItem(key));
  const forget = (key) => sessionStorage.removeItem(key);

  function store(key, draft) {
    try {
      sessionStorage.setItem(key, JSON.stringify({ ...draft, owner }));
    } catch {
      forget(key); // The storage is full. The warning before leaving the page remains.
    }
  }

  // Without an owner the session has ended, and the same person may yet sign in again.
  for (const key of owner ? stored() : []) {
    const draft = load(key);
    const saved = draft.confirmed && document.querySelector("main .notice.good");
    if (draft.owner !== owner || saved) forget(key);
    else if (draft.confirmed) store(key, { ...draft, confirmed: false });
  }
  document.addEventListener("submit", ({ target }) => {
    if (target.matches("[action$='/sign-out']")) stored().forEach(forget);
  });

  const form = document.querySelector("form[data-draft], form[data-unsaved]");
  if (!form) return;
  const fields = () => [...new FormData(form)].filter(([name, value]) => name !== CSRF && typeof value === "string");
  const first = JSON.stringify(fields());
  const cameUnsaved = Boolean(document.querySelector("[data-unsaved]"));
  const isChanged = () => JSON.stringify(fields()) !== first;
  const isUnsaved = () => cameUnsaved || isChanged();
  let leaving = false; // by the form's own buttons

  form.addEventListener("submit", (event) => (leaving = !event.defaultPrevented));
  addEventListener("pageshow", () => (leaving = false));
  addEventListener("beforeunload", (event) => {
    if (!leaving && isUnsaved()) event.preventDefault();
    leaving = false; // The request may hang, and be stopped.
  });
  if (!form.matches("[data-draft]")) return;

  // A button named "action" hides the form's property of that name.
  const address = new URL(form.getAttribute("action") ?? "", location.href);
  const key = PREFIX + address.pathname;
  // Back and reload then ask for the page afresh, instead of failing or posting the form again.
  if (form.querySelector("[data-unsaved=posted]")) history.replaceState(null, "", address);

  let touched = false;
  // `ahead` means that the server has not seen this state of the draft, and `confirmed` that it was asked to save it.
  function keep(state = { ahead: isChanged() }) {
    if (!isUnsaved()) return touched && forget(key);
    const now = fields();
    const isSecret = form.dataset.draft === "secret" || form.querySelector("[type=password]") || now.some(([, value]) => SECRET.test(value));
    store(key, { fields: isSecret ? null : now, ...state });
    touched = true;
  }

  function restore(draft) {
    const carrier = Object.assign(document.createElement("form"), { method: "post", action: address, enctype: form.enctype, hidden: true });
    for (const [name, value] of [...draft.fields, [CSRF, form.elements[CSRF].value], ["action", "back"]]) {
      carrier.append(Object.assign(document.createElement("input"), { type: "hidden", name, value }));
    }
    store(key, { fields: draft.fields });
    leaving = true;
    HTMLFormElement.prototype.submit.call(document.body.appendChild(carrier));
  }

  const left = cameUnsaved && !load(key)?.ahead ? null : load(key);
  const offer = form.querySelector("[data-draft-offer]");
  if (left?.fields) offer.hidden = false;
  else if (left) {
    form.querySelector("[data-draft-withheld]").hidden = false;
    forget(key);
  }
  if (offer.hidden) keep();

  for (const type of ["input", "change"]) form.addEventListener(type, () => keep());
  // A button may add or remove a row, which is no input. Its own listener runs before one on the window.
  addEventListener("click", ({ target }) => target.closest("[type=button]") && keep());
  form.addEventListener("submit", ({ submitter }) => keep({ confirmed: submitter?.value === "save" }));
  form.addEventListener("click", ({ target }) => {
    if (target.closest("[data-draft-restore]")) restore(left);
    const discard = target.closest("[data-draft-discard]");
    if (!discard) return;
    forget(key);
    offer.hidden = true;
    leaving = discard.matches("a");
  });
});
