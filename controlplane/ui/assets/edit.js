// Line numbers and indentation for the YAML editor, which is a plain textarea without them.
(() => {
  const EDITOR = ".yaml-editor textarea";
  // Tab indents only once the person has typed or clicked in the text, and until Esc, so it never traps the keyboard.
  let indenting = false;

  function number(area) {
    const gutter = area.previousElementSibling;
    const count = area.value.split("\n").length;
    if (Number(gutter.dataset.count) === count) return;
    const links = gutter.dataset.count ? [] : document.querySelectorAll(".faults [data-line]");
    const faulty = new Set([...links].map((link) => Number(link.dataset.line)));
    gutter.dataset.count = count;
    gutter.replaceChildren();
    let plain = "";
    for (let line = 1; line <= count; line++) {
      if (faulty.has(line)) {
        gutter.append(plain, Object.assign(document.createElement("mark"), { textContent: `${line} ` }));
        plain = "\n";
      } else plain += `${line} \n`;
    }
    gutter.append(plain);
    gutter.scrollTop = area.scrollTop;
  }

  // Unlike setRangeText, this can be undone.
  const insert = (text) => document.execCommand("insertText", false, text);
  const lineStart = (area) => area.value.slice(0, area.selectionStart).lastIndexOf("\n") + 1;

  function indent(area, outwards) {
    if (!outwards && area.selectionStart === area.selectionEnd) return insert("  ");
    const start = lineStart(area);
    const lines = area.value.slice(start, area.selectionEnd);
    const changed = outwards ? lines.replace(/^ {1,2}/gm, "") : lines.replace(/^(?=.)/gm, "  ");
    if (changed === lines) return;
    const selected = area.selectionStart !== area.selectionEnd;
    area.selectionStart = start;
    insert(changed);
    if (selected) area.selectionStart = start;
  }

  document.addEventListener("DOMContentLoaded", () => document.querySelectorAll(EDITOR).forEach(number));
  document.addEventListener("focusout", () => (indenting = false));
  document.addEventListener("input", ({ target }) => {
    indenting = target.matches(EDITOR);
    if (indenting) number(target);
  });
  document.addEventListener("scroll", ({ target }) => {
    if (target.matches?.(EDITOR)) target.previousElementSibling.scrollTop = target.scrollTop;
  }, true);

  document.addEventListener("keydown", (event) => {
    const area = event.target;
    if (!area.matches(EDITOR) || event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === "Escape") indenting = false;
    else if (event.key === "Tab" && indenting) {
      event.preventDefault();
      indent(area, event.shiftKey);
    } else if (event.key === "Enter") {
      event.preventDefault();
      const line = area.value.slice(lineStart(area), area.selectionStart);
      insert(`\n${line.match(/^ */)[0]}`);
    }
  });

  document.addEventListener("click", (event) => {
    indenting = event.target.matches(EDITOR);
    const line = Number(event.target.closest(".faults [data-line]")?.dataset.line);
    if (!line) return;
    event.preventDefault();
    const area = document.querySelector(EDITOR);
    const lines = area.value.split("\n").slice(0, line);
    const end = lines.join("\n").length;
    area.focus();
    area.setSelectionRange(end - lines.at(-1).length, end);
    area.scrollTop = (line - 5) * parseFloat(getComputedStyle(area).lineHeight);
  });
})();
