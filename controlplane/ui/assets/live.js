// Live updates keep the person's place, and the page says when they have stopped.
(() => {
  const PATIENCE = 15000, RESUMED_SHOWN = 5000; // milliseconds
  const FOCUSABLE = "a[href], button, input:not([type=hidden]), summary, [tabindex]";
  const onPoll = (name, handle) =>
    document.addEventListener(`htmx:${name}`, (event) => {
      if ((event.detail.requestConfig ?? event.detail).elt.matches("[hx-trigger^=every]")) handle(event.detail, event);
    });

  let state = "", fading;
  function report(next) {
    if (next === state || (next === "resumed" && !state)) return;
    state = next;
    const notice = document.querySelector(`template[data-live="${next}"]`)?.content.cloneNode(true);
    document.getElementById("live-status").replaceChildren(notice ?? "");
    clearTimeout(fading);
    if (next === "resumed") fading = setTimeout(report, RESUMED_SHOWN, "");
  }

  onPoll("configRequest", (request, event) => {
    request.timeout = PATIENCE;
    if (document.hidden) event.preventDefault();
  });
  onPoll("sendError", () => report("unreachable"));
  onPoll("timeout", () => report("unreachable"));
  onPoll("beforeOnLoad", ({ xhr }, event) => {
    if (xhr.getResponseHeader("X-Signed-Out")) {
      event.preventDefault(); // Stay, rather than be led away in the middle of reading.
      report("signed-out");
    } else {
      report(xhr.status < 400 ? "resumed" : [403, 404].includes(xhr.status) ? "refused" : "unreachable");
    }
  });

  // An element is known again by its id, or else by what it says and where it leads.
  const signature = (element) => element.id || `${element.tagName} ${element.getAttribute("href")} ${element.ariaLabel ?? element.textContent}`;
  const top = (element) => element.getBoundingClientRect().top;
  const surviving = (elements) => elements.find((each) => document.getElementById(each.id));

  function remember(region) {
    const rows = [...region.querySelectorAll("tr[id]")];
    const tops = new Map(rows.map((row) => [row, top(row)]));
    const focus = region.contains(document.activeElement) ? document.activeElement : null;
    const position = rows.indexOf(focus?.closest("tr"));
    return {
      id: region.id,
      y: scrollY,
      unfolded: [...region.querySelectorAll("details[id][open]")],
      lefts: [...region.querySelectorAll(".scroll")].map((each) => each.scrollLeft),
      inView: scrollY ? rows.filter((row) => tops.get(row) >= 0) : [],
      tops,
      focus,
      neighbours: position < 0 ? [] : [...rows.slice(position), ...rows.slice(0, position).reverse()],
    };
  }

  function restore({ id, y, unfolded, lefts, inView, tops, focus, neighbours }) {
    const region = document.getElementById(id);
    for (const each of unfolded) document.getElementById(each.id)?.setAttribute("open", "");
    region.querySelectorAll(".scroll").forEach((each, index) => each.scrollTo(lefts[index] ?? 0, 0));
    scrollTo(scrollX, y);
    const anchor = surviving(inView);
    if (anchor) scrollBy(0, top(document.getElementById(anchor.id)) - tops.get(anchor));
    if (!focus) return;
    const same = [...region.querySelectorAll(FOCUSABLE)].find((each) => signature(each) === signature(focus));
    const near = document.getElementById(surviving(neighbours)?.id)?.querySelector(focus.tagName);
    (same ?? near ?? document.getElementById("main")).focus({ preventScroll: true });
  }

  let place;
  onPoll("beforeSwap", (update) => {
    // A click is lost if its element is replaced between press and release. The next poll brings the update again.
    if (update.target.matches(":active")) update.shouldSwap = false;
    else place = remember(update.target);
  });
  document.addEventListener("htmx:afterSwap", ({ target }) => {
    if (!place || target.id !== place.id) return;
    restore(place);
    place = null;
  });
})();
