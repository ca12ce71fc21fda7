// Puts the Ace editor over the YAML text area, and keeps the two in step. Ace is fetched only by pages that show it.
addEventListener("DOMContentLoaded", () => {
  const holder = document.querySelector(".yaml-editor");
  if (!holder) return;
  const area = holder.querySelector("textarea");
  const help = holder.querySelector("#text-help");
  const plain = holder.querySelector("[role=switch]");
  const faults = [...document.querySelectorAll(".faults [data-line]")];
  let editor, loaded;

  const add = (tag, properties) =>
    new Promise((onload, onerror) => document.head.append(Object.assign(document.createElement(tag), properties, { onload, onerror })));

  async function fetchAce() {
    const { assets } = holder.dataset;
    await Promise.all([add("link", { rel: "stylesheet", href: `${assets}ace.css` }), add("script", { src: `${assets}ace.js` })]);
    ace.config.set("useStrictCSP", true); // or else it adds <style> elements, which the security policy refuses
    await Promise.all(["ace-yaml.js", "ace-search.js"].map((name) => add("script", { src: assets + name })));
  }

  function open() {
    const wasTyping = document.activeElement === area;
    const box = document.createElement("div");
    area.after(box);
    editor = ace.edit(box, {
      value: area.value,
      useWorker: false,
      mode: "ace/mode/yaml",
      newLineMode: "unix",
      tabSize: 2,
      minLines: 18,
      maxLines: 36,
      showPrintMargin: false,
      showFoldWidgets: false,
      displayIndentGuides: false,
      behavioursEnabled: false,
      textInputAriaLabel: "YAML",
      enableKeyboardAccessibility: true,
    });
    editor.commands.removeCommands(["showSettingsMenu", "openCommandPalette", "goToNextError", "goToPreviousError"]); // not served
    editor.renderer.setScrollMargin(8, 8);
    editor.renderer.scroller.setAttribute("aria-describedby", help.id);
    const rows = faults.map((link) => ({ row: link.dataset.line - 1, type: "error", text: link.parentElement.textContent }));
    editor.session.setAnnotations(rows);
    for (const { row } of rows) {
      const range = new ace.Range(row, 0, row, Infinity);
      [range.start, range.end] = [range.start, range.end].map((end) => editor.session.doc.createAnchor(end)); // to move with the line
      editor.session.addMarker(range, "faulty-line", "fullLine");
    }
    editor.on("change", () => {
      area.value = editor.getValue();
      area.dispatchEvent(new Event("input", { bubbles: true }));
    });
    if (wasTyping) {
      editor.moveCursorToPosition(editor.session.doc.indexToPosition(area.selectionStart));
      editor.focus();
    }
  }

  async function choose() {
    if (!plain.checked) await (loaded ??= fetchAce()); // If that fails, the text area stays.
    editor?.destroy();
    editor?.container.remove();
    editor = null;
    if (!plain.checked) open();
    area.hidden = Boolean(editor);
    help.hidden = !editor;
  }

  function goTo(line) {
    holder.scrollIntoView({ block: "nearest" });
    if (editor) {
      editor.gotoLine(line, Infinity);
      return editor.focus();
    }
    const lines = area.value.split("\n").slice(0, line);
    const end = lines.join("\n").length;
    area.focus();
    area.setSelectionRange(end - lines.at(-1).length, end);
    area.scrollTop = (line - 5) * parseFloat(getComputedStyle(area).lineHeight);
  }

  for (const link of faults) {
    link.addEventListener("click", (event) => {
      event.preventDefault();
      goTo(Number(link.dataset.line));
    });
  }
  plain.parentElement.hidden = false;
  plain.checked = localStorage.getItem("editor") === "plain";
  plain.addEventListener("change", () => {
    localStorage.setItem("editor", plain.checked ? "plain" : "ace");
    choose();
  });
  choose();
});
