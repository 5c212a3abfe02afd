// Calendar days and months, written as "2026-12-24" and "2026-12". They belong to the time zone of reports, not the browser's.

/** @param {string | Date} at @param {string} timeZone */
export const dayOf = (at, timeZone) => new Date(at).toLocaleDateString("sv", { timeZone }); // Swedish dates are ISO's.

/** Gives how many milliseconds a zone's clocks are ahead of UTC at a whole second. @param {number} at @param {string} timeZone */
export const ahead = (at, timeZone) =>
  Date.parse(`${new Date(at).toLocaleString("sv", { timeZone }).replace(" ", "T")}Z`) - at;

/** Gives the instant at which a zone's clocks show a time such as "2026-12-01T08:00", or throws a sentence. @param {string} typed @param {string} timeZone */
export function instant(typed, timeZone) {
  const clock = Date.parse(`${typed}Z`);
  const at = clock - ahead(clock - ahead(clock, timeZone), timeZone); // The second look finds a change of the clocks that the first missed.
  if (at + ahead(at, timeZone) !== clock) throw new Error(`There is no such time in ${timeZone}.`);
  return new Date(at).toISOString();
}

/** Moves a day by days, or a month by months. @param {string} date @param {number} steps */
export function shift(date, steps) {
  const at = new Date(date);
  if (date.length === 7) at.setUTCMonth(at.getUTCMonth() + steps);
  else at.setUTCDate(at.getUTCDate() + steps);
  return at.toISOString().slice(0, date.length);
}

/** @param {string} date a day or a month */
export const dateWords = (date) =>
  new Date(date).toLocaleDateString(undefined, {
    timeZone: "UTC",
    year: "numeric",
    ...(date.length === 7 ? { month: "long" } : { month: "short", day: "numeric" }),
  });

/** Lists the days from one to another, or their months if the days are too many to draw. It keeps the last 120. @param {string} first @param {string} last */
export function stepsBetween(first, last) {
  const length = Date.parse(last) - Date.parse(first) > 92 * 86_400_000 ? 7 : 10;
  const steps = [];
  for (let at = last.slice(0, length); at >= first.slice(0, length) && steps.length < 120; at = shift(at, -1))
    steps.unshift(at);
  return steps;
}
