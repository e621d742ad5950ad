// Costs from the counts that Python wrote into the page. Names only ever become text nodes.
(() => {
  const data = JSON.parse(byId("counts").textContent);
  const form = byId("settings");
  const costFields = ["tp", "fn", "fp", "tn"].map(byId);
  const size = data.positives + data.negatives;
  const givenShare = Number(((100 * data.positives) / size).toPrecision(10));
  const hasScores = data.models.some((model) => model.hull);
  // Sums are in costs. Under profit, the sign turns round as a figure is read or shown.
  const { money } = data;

  // JSON has no infinity, and a model that gives labels has no threshold.
  const number = (value) => ({ inf: Infinity, "-inf": -Infinity })[value] ?? value ?? NaN;
  const cutsOf = (columns) =>
    columns?.tp.map((tp, i) => ({ threshold: number(columns.thresholds[i]), tp, fp: columns.fp[i] }));
  const models = data.models.map(({ name, sign, scale, policy, hull, ladder }) => ({
    name,
    sign,
    scale: scale?.map((end) => sign * number(end)).sort((a, b) => a - b),
    policy: cutsOf(policy)[0],
    hull: cutsOf(hull),
    ladder: cutsOf(ladder),
  }));
  const scored = models.filter((model) => model.hull);

  function charged(cut, { costs, factors }) {
    const counts = [cut.tp, data.positives - cut.tp, cut.fp, data.negatives - cut.fp];
    const cells = counts.map((count, i) => (count < 1e-13 * size ? 0 : count * factors[i >> 1]));
    const terms = cells.map((count, i) => count * costs[i]);
    const rounding = 1e-12 * terms.reduce((sum, term) => sum + Math.abs(term), 0);
    const cost = terms.reduce((sum, term) => sum + term);
    return { ...cut, cells, rounding, cost: Math.abs(cost) <= rounding ? 0 : cost };
  }

  // The choices that cost least, to within rounding, in their order.
  function cheapest(choices) {
    const least = choices.reduce((a, b) => (b.cost < a.cost ? b : a));
    return choices.filter((choice) => choice.cost <= least.cost + least.rounding);
  }

  // The counts at a threshold are known if it is on the ladder, or if no score is near it.
  function atThreshold(ladder, threshold) {
    const place = ladder.findLastIndex((cut) => cut.threshold >= threshold);
    const [above, below] = [ladder[place], ladder[place + 1] ?? ladder[place]];
    if (above.threshold === threshold || (above.tp === below.tp && above.fp === below.fp)) {
      return { ...above, threshold };
    }
    if (above.threshold === Infinity) return { ...below, isRounded: true };
    const nearest = above.threshold - threshold <= threshold - below.threshold ? above : below;
    return { ...nearest, isRounded: true };
  }

  function choose(model, settings) {
    if (!model.hull || settings.mode === "policy") return charged(model.policy, settings);
    if (settings.mode === "typed") {
      return charged(atThreshold(model.ladder, model.sign * settings.threshold), settings);
    }
    return cheapest(model.hull.map((cut) => charged(cut, settings)))[0];
  }

  const isOffScale = ({ scale }, threshold) => threshold < scale[0] || threshold > scale[1];
  const scaleText = ({ name, scale }) => `The scores of \u2068${name}\u2069 run from ${scale[0]} to ${scale[1]}.`;

  // The settings, and what is wrong with them, by the id of the field at fault.
  function read() {
    const faults = {};
    function value(id, isSound, advice) {
      const given = typed(byId(id), { prevalence: 1, threshold: 100 }[id]);
      if (typeof given === "string") faults[id] = given;
      else if (!isSound(given)) faults[id] = advice;
      return id in faults ? NaN : given;
    }
    const costs = costFields.map(
      ({ id }) => money.sign * value(id, (x) => Math.abs(x) <= 1e50, "Give a number, such as 1500 or 1.5."),
    );
    const share = value("prevalence", (x) => x > 0 && x < 100, "Give a share above 0 and below 100.");
    const mode = hasScores ? form.elements.mode.value : "policy";
    const threshold = mode === "typed" ? value("threshold", (x) => !Number.isNaN(x), "Give a number.") : NaN;
    if (scored.length && scored.every((model) => isOffScale(model, threshold))) {
      faults.threshold = `Give a threshold within the range of the scores. ${scored.map(scaleText).join(" ")}`;
    }
    if (mode === "best" && costs[0] > costs[1] && costs[2] < costs[3]) {
      const remedy = money.sign < 0 ? "A loss is a negative number." : "A reward is a negative cost.";
      faults.fn = faults.fp = `As it stands, both mistakes are better than being right. ${remedy}`;
    }
    const wanted = [(share / 100) * size, (1 - share / 100) * size];
    const factors = share === givenShare ? [1, 1] : [wanted[0] / data.positives, wanted[1] / data.negatives];
    return { costs, factors, mode, threshold, faults };
  }

  function thresholdText({ threshold, isRounded, sign }) {
    if (Number.isNaN(threshold)) return "";
    if (!Number.isFinite(threshold)) return threshold > 0 ? "flag nobody" : "flag everybody";
    return sign * threshold + (isRounded ? "*" : "");
  }

  // Under the models' own policies the recommended one leads, even where another does better here.
  function showOutcome(choices, winners, mode) {
    const outcome = byId("outcome");
    const figure = ({ cost }) => `${amount(money.sign * cost)} ${outcome.dataset.unit}`.trim();
    const names = winners.flatMap((winner, i) => [i ? " or " : "", element("bdi", winner.name)]);
    const wins = ` would ${money.cost} ${money.least}, at ${figure(winners[0])}.`;
    const own = mode === "policy" && choices.find((choice) => choice.name === data.recommended);
    const start = mode === "best" ? "On this file, in hindsight, " : "On this file, ";
    const parts = own ? ["the recommended policy (", element("bdi", own.name), ")"] : [...names, wins];
    if (winners.includes(own)) parts.push(wins);
    else if (own) parts.push(` would ${money.cost} ${figure(own)}, and `, ...names, wins);
    outcome.replaceChildren(start, ...parts);
    const shown = own || winners[0];
    byId("winner").textContent = shown.name;
    byId("cells").querySelectorAll("td").forEach((cell, i) => {
      cell.textContent = amount(shown.cells[i]);
    });
  }

  function update() {
    const settings = read();
    mark(form, settings.faults);
    const faulty = Object.keys(settings.faults).length;
    byId("figures").hidden = faulty > 0;
    if (faulty) {
      byId("outcome").textContent = `Correct the marked field${faulty > 1 ? "s" : ""} to see the figures.`;
      return;
    }
    const constants = [0, 1].map((all) => ({
      name: data.constants[all],
      ...charged({ threshold: NaN, tp: all * data.positives, fp: all * data.negatives }, settings),
    }));
    const choices = [
      ...models.map((model) => ({ name: model.name, sign: model.sign, ...choose(model, settings) })),
      ...constants,
    ];
    // A model that only matches one action for everyone has not won.
    const tied = cheapest(choices);
    const plain = tied.filter((choice) => constants.includes(choice));
    const winners = plain.length ? plain : tied;
    const rows = choices.map((choice) => {
      const row = document.createElement("tr");
      row.classList.toggle("winner", winners.includes(choice));
      row.append(Object.assign(element("th", choice.name), { scope: "row" }));
      if (hasScores) row.append(element("td", thresholdText(choice)));
      row.append(element("td", amount(money.sign * choice.cost)));
      return row;
    });
    byId("choices").tBodies[0].replaceChildren(...rows);
    byId("rounded").hidden = !choices.some((choice) => choice.isRounded);
    const offScale = scored.filter((model) => isOffScale(model, settings.threshold));
    byId("off-scale").hidden = !offScale.length;
    byId("off-scale").textContent = offScale
      .map((model) => `${scaleText(model)} This threshold gives all its cases the same action.`)
      .join(" ");
    showOutcome(choices, winners, settings.mode);
  }

  function restore() {
    const give = (field, value) => (field.value = field.dataset.given = value);
    costFields.forEach((field, i) => give(field, money.sign * data.costs[i]));
    give(byId("prevalence"), givenShare);
    if (hasScores) {
      const first = scored.find((model) => Number.isFinite(model.policy.threshold));
      const own = first ? first.policy : scored[0].hull.at(-1);
      give(byId("threshold"), (first ?? scored[0]).sign * own.threshold);
      form.elements.mode.value = "policy";
    }
    update();
  }

  form.addEventListener("input", (event) => {
    if (event.target.id === "threshold") form.elements.mode.value = "typed";
    update();
  });
  form.addEventListener("submit", (event) => event.preventDefault());
  byId("restore").addEventListener("click", restore);
  restore();
  byId("panel").hidden = false;
})();
