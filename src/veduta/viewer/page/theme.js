// Light or dark: the theme of the notebook around the viewer if there is one, or else the system's.

/** @param {MediaQueryList} systemIsDark */
function isDarkTheme(systemIsDark) {
  const { jpThemeLight, vscodeThemeKind } = document.body.dataset;
  const colabTheme = document.documentElement.getAttribute("theme");
  if (jpThemeLight) return jpThemeLight === "false";
  if (vscodeThemeKind) return !vscodeThemeKind.endsWith("light");
  if (colabTheme === "dark" || colabTheme === "light") return colabTheme === "dark";
  return systemIsDark.matches;
}

/**
 * Calls `show` now, and whenever the theme may have changed.
 * @param {(theme: "light" | "dark") => void} show
 * @param {AbortSignal} signal
 */
export function followTheme(show, signal) {
  const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
  const update = () => show(isDarkTheme(systemIsDark) ? "dark" : "light");
  const observer = new MutationObserver(update);
  observer.observe(document.body, { attributeFilter: ["data-jp-theme-light", "data-vscode-theme-kind"] });
  observer.observe(document.documentElement, { attributeFilter: ["theme"] });
  systemIsDark.addEventListener("change", update, { signal });
  signal.addEventListener("abort", () => observer.disconnect());
  update();
}
