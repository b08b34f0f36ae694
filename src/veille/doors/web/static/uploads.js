// Refuse a file that is too large before it is sent, since a server that hangs up cannot say why.

import { $, $$ } from "./page.js";

export function limitUploads() {
  for (const field of $$("input[data-max-bytes]")) {
    const limit = Number(field.dataset.maxBytes);
    field.addEventListener("change", () => {
      const refusal = `The file is over the limit of ${limit.toLocaleString("en")} bytes. Split it.`;
      field.setCustomValidity(field.files[0]?.size > limit ? refusal : "");
      if (field.files.length) field.reportValidity();
    });
  }
}

// The file rides in a hidden field, as base64. So previews can send it, and it outlives a refusal.
export function carryFile(field) {
  const { opml, opml_name: name } = field.form.elements;

  function carry(content, title) {
    [opml.value, name.value] = [content, title];
    $("#opml-kept").hidden = !content;
    $("#opml-kept bdi").textContent = title;
  }

  function change(content, title) {
    carry(content, title);
    opml.dispatchEvent(new Event("input", { bubbles: true }));
  }

  field.addEventListener("change", () => {
    const [file] = field.files;
    if (!file || !field.validity.valid) return change("", "");
    const reader = new FileReader();
    reader.addEventListener("load", () => change(reader.result.split(",").pop(), file.name));
    reader.readAsDataURL(file);
  });
  $("#opml-kept button").addEventListener("click", () => {
    field.value = "";
    change("", "");
    field.focus();
  });
  carry(opml.value, name.value);
}
