// Copying text.

/**
 * @param {string} text
 * @param {HTMLElement} trigger The button, which says how it went.
 */
export async function copyText(text, trigger) {
  let copied = true;
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    // Browsers keep that interface from pages on plain HTTP, unless they are on localhost.
    const supply = (event) => {
      event.clipboardData.setData("text/plain", text);
      event.preventDefault();
    };
    document.addEventListener("copy", supply);
    copied = document.execCommand("copy");
    document.removeEventListener("copy", supply);
  }
  trigger.dataset.label ??= trigger.textContent;
  trigger.textContent = copied ? "Copied" : "Not copied";
  setTimeout(() => (trigger.textContent = trigger.dataset.label), 1500);
}
