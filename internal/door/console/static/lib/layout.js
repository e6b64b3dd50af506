// Lays a directed graph out in columns, left to right. It knows nothing of drawing.

const SWEEPS = 4;

/**
 * layOut returns the graph's connected parts. Each has its columns, rows, boxes
 * ({node, column, row}) and routes ({edge, stops, backward}). A route's stops go from left
 * to right, and keep a row free in each column that it crosses.
 */
export function layOut(nodes, edges) {
  const boxes = new Map(nodes.map((node) => [node.id, {node, column: 0, row: 0, before: [], after: []}]));
  const routes = edges.filter(({from, to}) => from !== to && boxes.has(from) && boxes.has(to))
    .map((edge) => ({edge, stops: [boxes.get(edge.from), boxes.get(edge.to)], backward: false}));
  return parts([...boxes.values()], routes).map(place);
}

function parts(boxes, routes) {
  const partOf = new Map(boxes.map((box) => [box, {boxes: [box], routes: []}]));
  for (const route of routes) {
    const [kept, merged] = route.stops.map((box) => partOf.get(box));
    kept.routes.push(route);
    if (kept === merged) continue;
    kept.boxes.push(...merged.boxes);
    kept.routes.push(...merged.routes);
    for (const box of merged.boxes) partOf.set(box, kept);
  }
  return [...new Set(partOf.values())];
}

function place({boxes, routes}) {
  assignColumns(boxes, routes);
  const columns = [];
  const add = (stop) => (columns[stop.column] ??= []).push(stop);
  boxes.forEach(add);
  for (const {stops} of routes) {
    for (let column = stops[0].column + 1; column < stops.at(-1).column; column++) {
      stops.splice(-1, 0, {column, row: 0, before: [], after: []});
      add(stops.at(-2));
    }
    for (let i = 1; i < stops.length; i++) {
      stops[i - 1].after.push(stops[i]);
      stops[i].before.push(stops[i - 1]);
    }
  }
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    for (const column of columns) alignRows(column, 'before');
    for (const column of columns.toReversed()) alignRows(column, 'after');
  }
  for (const column of columns) alignRows(column, 'before');
  const all = columns.flat();
  const top = Math.min(...all.map((stop) => stop.row));
  for (const stop of all) stop.row -= top;
  return {boxes, routes, columns: columns.length, rows: Math.max(...all.map((stop) => stop.row)) + 1};
}

// assignColumns puts each box to the right of all that lead to it. A route that closes a
// loop is turned round.
function assignColumns(boxes, routes) {
  const leaving = Map.groupBy(routes, (route) => route.stops[0]);
  const entered = new Set();
  const finished = new Set();
  function visit(box) {
    if (entered.has(box)) return;
    entered.add(box);
    for (const route of leaving.get(box) ?? []) {
      route.backward = entered.has(route.stops[1]) && !finished.has(route.stops[1]);
      visit(route.stops[1]);
    }
    finished.add(box);
  }
  boxes.forEach(visit);
  for (const route of routes) if (route.backward) route.stops.reverse();

  const forward = Map.groupBy(routes, (route) => route.stops[0]);
  const targets = (box) => (forward.get(box) ?? []).map((route) => route.stops[1]);
  for (const box of [...finished].reverse()) {
    for (const target of targets(box)) target.column = Math.max(target.column, box.column + 1);
  }
  // Then each moves up to what it feeds, which shortens the routes.
  for (const box of finished) {
    if (forward.has(box)) box.column = Math.min(...targets(box).map((target) => target.column)) - 1;
  }
}

// alignRows puts each stop of a column as level with its neighbours on one side as there is room for.
function alignRows(column, side) {
  const wish = new Map(column.map((stop) => [stop, stop[side].length > 0 ? Math.min(...stop[side].map(({row}) => row)) : stop.row]));
  column.sort((a, b) => wish.get(a) - wish.get(b));
  let free = -Infinity;
  for (const stop of column) {
    stop.row = Math.max(wish.get(stop), free);
    free = stop.row + 1;
  }
}
