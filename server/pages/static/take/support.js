// Tells a browser that is too old before any clock starts. Any browser can read this file.

(function () {
  var supported =
    "MathMLElement" in window && // Chrome 109
    CSS.supports("aspect-ratio", "1"); // Safari 15, Firefox 89
  if (supported) return;
  document.documentElement.className = "unsupported";
})();
