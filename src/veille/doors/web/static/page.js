// What the other scripts share.

export const NO_ANSWER = "veille did not answer. Check that it still runs, and reload this page.";

export const $ = (selector, within = document) => within.querySelector(selector);
export const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];

export async function post(path, form, submitter) {
  const body = new URLSearchParams(new FormData(form, submitter));
  const response = await fetch(path, { method: "POST", body });
  if (!response.ok) throw new Error(response.statusText);
  return response;
}

// For resume.js. Unlike a cookie, this storage is closed to the host's other ports.
export function rememberBase() {
  const [base] = location.pathname.match(/^\/s\/\w+/) ?? [];
  try {
    if (base) localStorage.setItem("base", base);
  } catch {
    // Only an address with the base then opens the page.
  }
}

// What this tab remembers from page to page. A browser may refuse storage, and then it is nothing.
export const tab = {
  get(key) {
    try {
      return JSON.parse(sessionStorage.getItem(key));
    } catch {
      return null;
    }
  },
  set(key, value) {
    try {
      if (value === null) sessionStorage.removeItem(key);
      else sessionStorage.setItem(key, JSON.stringify(value));
    } catch {
      // The page works without it.
    }
  },
};
