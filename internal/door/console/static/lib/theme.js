// Light, dark, or as the system has it.

const THEMES = ['system', 'light', 'dark'];
const KEY = 'raftmq.theme';

export function chosenTheme() {
  return THEMES.find((theme) => theme === localStorage.getItem(KEY)) ?? THEMES[0];
}

export function chooseTheme(theme) {
  localStorage.setItem(KEY, theme);
  applyTheme();
}

export function nextTheme() {
  chooseTheme(THEMES[(THEMES.indexOf(chosenTheme()) + 1) % THEMES.length]);
}

export function applyTheme() {
  document.documentElement.dataset.theme = chosenTheme();
  document.getElementById('theme').textContent = `Theme: ${chosenTheme()}`;
}
