// What is on show lives after the `#`, so that a view can be reloaded, bookmarked and sent to someone.

export function readAddress() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

export function addressOf(state) {
  return `#${new URLSearchParams(Object.entries(state).filter(([, value]) => value || value === 0))}`;
}

/** Notes a change within a page. It adds nothing to the browser's history. */
export function amendAddress(changes) {
  try {
    history.replaceState(null, "", addressOf({ ...readAddress(), ...changes }));
  } catch {
    // A sandboxed frame, in which CI systems show reports, may not change its address.
  }
}
