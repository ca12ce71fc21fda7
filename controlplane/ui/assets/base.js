// What every page does. Pages work without it, apart from live updates.
(() => {
  const root = document.documentElement;
  root.dataset.theme = localStorage.getItem("theme") ?? "";

  document.addEventListener("click", ({ target }) => {
    if (target.closest("[data-toggle-theme]")) {
      const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
      root.dataset.theme = dark ? "light" : "dark";
      localStorage.setItem("theme", root.dataset.theme);
    }
    const menu = target.closest("[data-toggle-menu]");
    menu?.setAttribute("aria-expanded", document.body.classList.toggle("menu-open"));
  });

  document.addEventListener("change", ({ target }) => {
    if (target.matches("[data-submit-on-change]")) target.form.requestSubmit();
  });

  // A page that Back brings out of the browser's cache would still show the choice that led away from it.
  window.addEventListener("pageshow", () => document.querySelector("[data-submit-on-change]")?.form.reset());

  document.addEventListener("keydown", (event) => {
    const search = document.querySelector("input[type=search]");
    if (event.key === "/" && search && !event.target.closest("input, textarea, select")) {
      event.preventDefault();
      search.focus();
    }
  });
})();
