// A bookmark or a typed address lacks the base, under which alone the browser sends its cookie. Go on to there.
// This is no module, so that it runs before the sign-in page is drawn.

try {
  const base = localStorage.getItem("base");
  const path = location.pathname.replace(/^\/s\/\w+/, "");
  if (base && base + path !== location.pathname) location.replace(base + path + location.search + location.hash);
} catch {
  // A browser may refuse storage.
}
