// Numbers, sizes and times as people read them. What is unknown is a dash.

export const NONE = '–';

const whole = new Intl.NumberFormat('en-US', {maximumFractionDigits: 0});
const short = new Intl.NumberFormat('en-US', {notation: 'compact', maximumSignificantDigits: 3});

export function count(n) {
  return n == null ? NONE : whole.format(n);
}

export function compact(n) {
  return n == null ? NONE : short.format(n);
}

export function plural(n, noun) {
  return `${count(n)} ${noun}${n === 1 ? '' : 's'}`;
}

export function rate(perSecond) {
  if (perSecond == null) return NONE;
  if (perSecond === 0 || perSecond >= 10) return count(perSecond);
  return perSecond < 0.1 ? '<0.1' : perSecond.toFixed(1);
}

export function bytes(n) {
  if (n == null) return NONE;
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];
  const power = Math.min(Math.floor(Math.log2(Math.max(n, 1)) / 10), units.length - 1);
  const scaled = n / 1024 ** power;
  return `${power > 0 && scaled < 10 ? scaled.toFixed(1) : count(scaled)} ${units[power]}`;
}

/** duration gives the two largest units: 45s, 3m 05s, 2h 10m, 4d 03h. */
export function duration(seconds) {
  if (seconds == null) return NONE;
  const s = Math.max(0, Math.floor(seconds));
  if (s < 60) return `${s}s`;
  if (s < 3600) return `${Math.floor(s / 60)}m ${pad(s % 60)}s`;
  if (s < 86400) return `${Math.floor(s / 3600)}h ${pad(Math.floor(s / 60) % 60)}m`;
  return `${Math.floor(s / 86400)}d ${pad(Math.floor(s / 3600) % 24)}h`;
}

function pad(n, width = 2) {
  return String(n).padStart(width, '0');
}

/** clock, day, time and instant are in the browser's time zone. */
export function clock(when) {
  const d = new Date(when);
  return `${pad(d.getHours())}:${pad(d.getMinutes())}:${pad(d.getSeconds())}`;
}

export function day(when) {
  const d = new Date(when);
  return `${d.getFullYear()}-${pad(d.getMonth() + 1)}-${pad(d.getDate())}`;
}

export function time(when) {
  return when ? `${day(when)} ${clock(when)}` : NONE;
}

export function instant(when) {
  return when ? `${time(when)}.${pad(new Date(when).getMilliseconds(), 3)}` : NONE;
}

export function timeZone() {
  return Intl.DateTimeFormat().resolvedOptions().timeZone;
}

/** clip shortens text in the middle, since names that share a prefix differ at the end. */
export function clip(text, most) {
  if (text.length <= most) return text;
  const head = Math.ceil((most - 1) / 2);
  return `${text.slice(0, head)}…${text.slice(head + 1 - most)}`;
}
