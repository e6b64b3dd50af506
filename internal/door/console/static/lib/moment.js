// Fields for a moment in the history. An address holds an exact one, so that a link means
// the same tomorrow and in another time zone.

import * as format from './format.js';
import {input} from './widgets.js';

const UNIT_MS = {s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000};

export const MOMENT_HINT = `A time in ${format.timeZone()} (03:10, or 2026-03-01 03:10:00), how long ago (15m), or a log index.`;

export function momentInput(name, when = '', attributes) {
  const value = /^\d{4}-.*T/.test(when) ? format.instant(when).replace(/\.000$/, '') : when;
  return input(name, {value, title: MOMENT_HINT, ...attributes});
}

/** moment turns what was typed into a WHEN. What it cannot read is left for the node to judge. */
export function moment(typed) {
  const text = typed.trim();
  const ago = text.match(/^(\d+) *([smhd])( ago)?$/);
  let date = new Date(NaN);
  if (ago) {
    date = new Date(Date.now() - ago[1] * UNIT_MS[ago[2]]);
  } else if (/^\d\d?:\d\d(:\d\d)?$/.test(text)) {
    date = new Date(`${format.day(Date.now())}T${text.replace(/^\d:/, '0$&')}`);
    // At 03:00, 23:50 is last night.
    if (date > Date.now()) date.setDate(date.getDate() - 1);
  } else if (/^\d{4}-\d\d-\d\d( \d\d:\d\d(:\d\d(\.\d+)?)?)?$/.test(text)) {
    const [day, clock = '00:00'] = text.split(' ');
    date = new Date(`${day}T${clock}`);
  }
  return Number.isNaN(date.getTime()) ? text : date.toISOString();
}
