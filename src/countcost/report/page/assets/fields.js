"use strict";
// What the page's panels share: reading typed numbers, marking faults and writing figures.
const byId = (id) => document.getElementById(id);
const writesCommas = (1.5).toLocaleString(navigator.language).includes(",");

function element(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text });
}

// Every whole digit, and decimals up to four significant ones, as in the rest of the page.
function amount(value) {
  const digits = Math.abs(value) < 1000 ? { maximumSignificantDigits: 4 } : { maximumFractionDigits: 0 };
  return (value + 0).toLocaleString("en-GB", { ...digits, roundingMode: "halfEven" });
}

// A typed number, NaN, or a message if it has two readings. The browser's own number field
// will not do: in English it drops a decimal comma, so that 1,5 becomes 15.
// A percentage is divided by `hundred`, and without that it is no number.
function typed(field, hundred) {
  const text = field.value.trim().replace("\u2212", "-");
  const mark = /^[-+]?[1-9]\d{0,2}([.,])\d{3}\s*%?$/.exec(text)?.[1];
  if (mark === "," || (mark === "." && writesCommas && text !== field.dataset.given)) {
    const decimal = String(parseFloat(text.replace(",", ".")));
    const padding = writesCommas && /\.\d{3}$/.test(decimal) ? "0" : "";
    return `${text} could be read in two ways. Give ${text.replace(mark, "")} or ${decimal}${padding}.`;
  }
  const [, digits, percent] = /^([-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?)\s*(%?)$/i.exec(text) ?? [];
  const value = Number(digits?.replace(",", "."));
  return percent ? Number((value / hundred).toPrecision(15)) : value;
}

// Set each fault beside its field. They are by the field's id.
function mark(form, faults) {
  for (const field of form.querySelectorAll("[type=text]")) {
    const fault = faults[field.id];
    field.setAttribute("aria-invalid", Boolean(fault));
    Object.assign(byId(`${field.id}-fault`), { textContent: fault ?? "", hidden: !fault });
  }
}
