// One case under the policy. Python wrote the rule's own arithmetic into the page as a list of
// steps, so nothing here knows how a policy decides. Names only ever become text nodes.
(() => {
  const data = JSON.parse(byId("rule").textContent);
  const form = byId("case");
  const fields = [...form.querySelectorAll("input, select")];
  const operations = {
    add: (a, b) => a + b,
    sub: (a, b) => a - b,
    mul: (a, b) => a * b,
    truediv: (a, b) => a / b,
    pow: (a, b) => (a === 1 ? 1 : a ** b),
    lt: (a, b) => a < b,
    le: (a, b) => a <= b,
    gt: (a, b) => a > b,
    ge: (a, b) => a >= b,
    eq: (a, b) => a === b,
    ne: (a, b) => a !== b,
    and_: (a, b) => a && b,
    or_: (a, b) => a || b,
    invert: (a) => !a,
    where: (test, then, otherwise) => (test ? then : otherwise),
    clip: (a, low, high) => Math.min(Math.max(a, low), high),
    minimum: Math.min,
    maximum: Math.max,
    abs: Math.abs,
    log: Math.log,
    exp: Math.exp,
    floor: Math.floor,
    is_nan: Number.isNaN,
    cast: Number,
    pick: (place, ...choices) => choices[place],
  };

  // The value of every step. A text is its place in its field's list.
  function run(inputs) {
    const values = [];
    for (const [operation, ...rest] of data.steps) {
      if (operation === "constant") values.push(Number(rest[0]));
      else if (operation === "input") values.push(inputs[rest[0]]);
      else values.push(operations[operation](...rest.map((step) => values[step])));
    }
    return values;
  }

  function read(field, faults) {
    if (field.tagName === "SELECT") return field.selectedIndex;
    if (!field.value.trim()) return undefined;
    const given = typed(field, "share" in field.dataset ? 100 : NaN);
    if (typeof given === "string") faults[field.id] = given;
    else if (!Number.isFinite(given)) faults[field.id] = "Give a number, such as 1500 or 1.5.";
    else if ("share" in field.dataset && !(given >= 0 && given <= 1)) {
      faults[field.id] = "Give a probability from 0 to 1, or a percentage such as 20%.";
    }
    return given;
  }

  function fill(table, columns, write, chosen) {
    [...table.tBodies[0].rows].forEach((row, i) => {
      row.classList.toggle("winner", i === chosen);
      row.querySelectorAll("td").forEach((cell, j) => (cell.textContent = write(columns[j][i])));
    });
  }

  // A probability is never rounded to 100%.
  function percent(share) {
    let digits = 3;
    while (share < 1 && Number((100 * share).toPrecision(digits)) === 100 && digits < 15) digits += 1;
    return `${(100 * share).toLocaleString("en-GB", { maximumSignificantDigits: digits })}%`;
  }

  function show(values) {
    const of = (steps) => steps.map((step) => values[step]);
    const action = values[data.action];
    const forced = of(data.forced).findIndex(Boolean);
    const isQueued = forced < 0 && data.capped.includes(action);
    const notes = [data.reasons[forced >= 0 ? 2 + forced : values[data.cheapest] ? 0 : 1]];
    if (isQueued) notes.push(data.queue[values[data.otherwise]]);
    if (data.range && (values[data.score] < data.range[0] || values[data.score] > data.range[1])) {
      notes.push("The score lies outside the range that the policy was made on.");
    }
    const [start, name, end] = data.instructions[action];
    const opening = isQueued ? `If there is room, ${start.toLowerCase()}` : start;
    byId("case-action").replaceChildren(opening, element("bdi", name), end);
    byId("case-reason").textContent = notes.join(" ");
    fill(byId("case-costs"), data.costs.map(of), (cost) => amount(data.sign * cost), action);
    fill(byId("case-classes"), [of(data.probabilities)], percent);
  }

  function update() {
    const faults = {};
    const inputs = fields.map((field) => read(field, faults));
    mark(form, faults);
    let problem = inputs.includes(undefined) && "Fill in every field to see the action.";
    if (Object.keys(faults).length) problem = "Correct what is marked to see the action.";
    if (!problem) {
      const values = run(inputs);
      const failed = data.checks.find(({ step, low, high }) => !(values[step] >= low && values[step] <= high));
      if (failed) problem = `${failed.what} comes to ${amount(values[failed.step])}, so this case would be refused.`;
      else show(values);
    }
    byId("case-figures").hidden = Boolean(problem);
    if (problem) byId("case-action").textContent = problem;
  }

  form.addEventListener("input", update);
  form.addEventListener("submit", (event) => event.preventDefault());
  update();
  byId("case-panel").hidden = false;
})();
