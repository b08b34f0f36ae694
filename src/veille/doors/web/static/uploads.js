// Refuse a file that is too large before it is sent, since a server that hangs up cannot say why.

import { $$ } from "./page.js";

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
