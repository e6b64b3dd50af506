import {path, post, Unreachable} from '../lib/api.js';
import {ask} from '../lib/dialog.js';
import {h, replace} from '../lib/dom.js';
import * as format from '../lib/format.js';
import {heading, input, status} from '../lib/widgets.js';

const KEPT = 200;
const LONGEST_REPORT = 200_000;
const DESTRUCTIVE = /^[\s,]*(CLEAR|DELETE|RESET|RESOLVE|STOP|SUSPEND)\b|\bREPLACE\b/i;
const EXAMPLES = ['DISPLAY QLOCAL(*) WHERE(CURDEPTH GT 0)', 'DISPLAY CHSTATUS(*)', 'DISPLAY CONN(*) APPLTAG', 'HELP DEFINE QLOCAL'];

// These outlive the page but not the tab, and are never stored: a command may hold a password.
const typed = [];
const transcript = h('div.transcript', {role: 'log', tabindex: 0, 'aria-label': 'Commands and their reports'});

export function mqsc({qmgr, signal}) {
  const line = input('command', {'aria-label': 'MQSC command', 'data-focus': true, onkeydown, oninput: () => set(line.value)});
  const choices = h('div.choices', {'aria-live': 'polite'});
  let recalled = typed.length;
  let draft = '';

  function set(text) {
    if (line.value !== text) line.value = text;
    line.toggleAttribute('data-unsaved', text !== '');
    replace(choices);
  }

  function offer(text) {
    set(text);
    line.focus();
  }

  function onkeydown(event) {
    const step = {ArrowUp: -1, ArrowDown: 1}[event.key];
    // On an empty line Tab moves on, as it does everywhere.
    if (event.key === 'Tab' && !event.shiftKey && line.value !== '') complete();
    else if (step) recall(step);
    else return;
    event.preventDefault();
  }

  function recall(step) {
    if (recalled === typed.length) draft = line.value;
    recalled = Math.max(0, Math.min(recalled + step, typed.length));
    set(typed[recalled] ?? draft);
  }

  async function complete() {
    const whole = line.value;
    const before = whole.slice(0, line.selectionStart);
    let answer;
    try {
      answer = await post(path`/qmgr/${qmgr}/mqsc/completions`, {command: before}, signal);
    } catch {
      replace(choices, h('span.muted', 'The node could not complete this.'));
      return;
    }
    if (line.value !== whole) return;
    const {kept, candidates, more} = answer;
    const take = (word) => {
      offer(kept + word + whole.slice(before.length));
      line.selectionStart = line.selectionEnd = kept.length + word.length;
    };
    const shared = more ? '' : commonStart(candidates);
    if (shared && kept.length + shared.length >= before.length) take(shared);
    if (candidates.length === 1) return;
    replace(choices,
      candidates.map((word) => h('button.plain.link', {type: 'button', tabindex: -1, onclick: () => take(word)}, word)),
      h('span.muted', more && 'and more', candidates.length === 0 && 'Nothing fits here.'));
  }

  function onsubmit(event) {
    event.preventDefault();
    const command = line.value.trim();
    if (command === '') return;
    const start = () => {
      if (typed.at(-1) !== command) typed.push(command);
      typed.splice(0, typed.length - KEPT);
      recalled = typed.length;
      set('');
      run(qmgr, command);
    };
    if (DESTRUCTIVE.test(command) && !command.endsWith('?')) {
      ask({title: `Run this on ${qmgr}?`, verb: 'Run it', dangerous: true, body: h('pre.body', command), act: start});
    } else {
      start();
    }
  }

  requestAnimationFrame(() => transcript.lastChild?.scrollIntoView({block: 'nearest'}));
  return [
    heading('MQSC', [h('kbd', 'Tab'), ' completes, ', h('kbd', '↑'), ' recalls, and HELP lists the commands.'],
      h('button', {onclick: () => replace(transcript)}, 'Clear the screen')),
    h('section.card.terminal',
      transcript,
      h('div.examples', h('span.muted', 'Try'), EXAMPLES.map((text) => h('button.plain.link', {onclick: () => offer(text)}, text))),
      choices,
      h('form.prompt', {onsubmit}, h('b', `${qmgr}>`), line, h('button.primary', 'Run'))),
  ];
}

// A command is not abandoned when the user leaves the page, so its report is there on return.
async function run(qmgr, command) {
  const outcome = h('span.muted', 'Running…');
  const report = h('pre');
  const entry = h('article', h('header', h('code', h('span.muted', `${qmgr}> `), command), outcome), report);
  transcript.removeAttribute('data-unsaved');
  transcript.append(entry);
  if (transcript.childElementCount > KEPT) transcript.firstChild.remove();
  try {
    const {ok, text} = await post(path`/qmgr/${qmgr}/mqsc`, {command});
    replace(outcome, ok ? status('good', 'Done') : status('critical', 'Refused'), ` ${format.clock(Date.now())}`);
    replace(report, text.slice(0, LONGEST_REPORT).trimEnd(), text.length > LONGEST_REPORT && '\n… The rest is left out. Narrow it with a name or a WHERE.');
  } catch (error) {
    const unknown = error instanceof Unreachable;
    // The user must get to read that the outcome is unknown.
    transcript.toggleAttribute('data-unsaved', unknown);
    replace(outcome, unknown ? status('warning', 'No answer') : status('critical', 'Failed'));
    replace(report, error.message);
  }
  entry.scrollIntoView({block: 'nearest'});
}

function commonStart([first = '', ...rest]) {
  let length = first.length;
  while (!rest.every((word) => word.startsWith(first.slice(0, length)))) length--;
  return first.slice(0, length);
}
