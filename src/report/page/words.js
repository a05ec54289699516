// Numbers, times and names as people read them.

/**
 * @param {number} count
 * @param {string} noun
 */
function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * "42s", "3m 5s", "2h 10m", "6d".
 * @param {number} milliseconds
 */
function duration(milliseconds) {
  const seconds = Math.max(0, Math.floor(milliseconds / 1000));
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (hours >= 48) {
    return `${Math.floor(hours / 24)}d`;
  }
  if (hours) {
    return `${hours}h ${minutes % 60}m`;
  }
  return minutes ? `${minutes}m ${seconds % 60}s` : `${seconds}s`;
}

/**
 * In its largest unit alone, so that a finished page stands still.
 * @param {number} time
 * @param {number} now
 */
function ago(time, now) {
  return now - time < 60000 ? "just now" : `${duration(now - time).split(" ")[0]} ago`;
}

const CALENDAR = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "long" });

/** @param {number} time */
function calendarTime(time) {
  return Number.isNaN(new Date(time).getTime()) ? "" : CALENDAR.format(time);
}

/** @param {(string | false | 0 | null | undefined)[]} parts */
function dotted(parts) {
  return parts.filter(Boolean).join(" · ");
}
