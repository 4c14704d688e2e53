// The form's fields, which read what is typed as treewise.files reads a cell.
// A field's read() gives an encoded `value` (none for a gap), and perhaps a `note` or a `complaint`.

const MOST_OPTIONS = 200,
  MOST_SUGGESTIONS = 50,
  DAY = 86400000;

function fieldFor(column, typing, id) {
  if (column.kind === "category" && column.values.length <= MOST_OPTIONS) return choiceField(column);
  const control = element("input"),
    text = () => control.value.trim();
  if (column.kind === "category") return searchField(control, column, typing, id);
  if (column.kind === "number" || column.kind === "duration") {
    const isGap = () =>
      !text() || typing.gaps.includes(text()) || typing.gapsAmongValues.includes(text().toLowerCase());
    const parse = column.kind === "number" ? readNumber : readDuration;
    return { control, text, read: () => (isGap() ? {} : parse(text(), column, typing)) };
  }
  Object.assign(control, { type: column.kind === "datetime" ? "datetime-local" : column.kind, step: 1 });
  const read = () =>
    control.validity.badInput
      ? { complaint: `Finish the ${column.kind === "time" ? "time" : "date"}, or clear it.` }
      : { value: column.kind === "date" ? control.valueAsNumber / DAY : control.valueAsNumber * 1000 };
  return { control, text: () => text().replace("T", " "), read };
}

// A column's encoded value, from that of its field. They differ for a weekday, a month or an hour.
function partOf({ part, source }, value) {
  if (!part) return value;
  const moment = new Date(source.kind === "date" ? value * DAY : value / 1000);
  return { weekday: (moment.getUTCDay() + 6) % 7, month: moment.getUTCMonth(), hour: moment.getUTCHours() }[
    part
  ];
}

function readNumber(typed, column, { patterns, decimal, percentPlaces }) {
  const match = (name, text) => text?.match(new RegExp(patterns[name], "u"));
  const text = typed
    .normalize("NFKC")
    .replace(/[−–]/g, "-")
    .replace(/^\((.*)\)$/, "-$1")
    .replace(/^(.*[.,].*)-$/, "-$1");
  const found = match("number", text)?.groups ?? {},
    unit = (found.currency ?? found.late_currency ?? "") + (found.unit ?? "");
  const digits = match(decimal, found.digits) ?? match(decimal === "." ? "," : ".", found.digits);
  if (!digits) return { complaint: "Type a number, such as 1234.5." };
  if (unit && column.unit && unit.toLowerCase() !== column.unit.toLowerCase())
    return { complaint: `This column is in ${column.unit}.` };
  const sign = [found.sign, found.late_sign].includes("-") ? "-" : "",
    power = +(found.exponent?.slice(1) ?? 0) - (found.unit === "%" ? percentPlaces : 0);
  const value = +`${sign}0${digits[1].replace(/\D/g, "")}.${digits.groups.part ?? ""}e${power}`;
  if (!Number.isFinite(value)) return { complaint: "That number is too large." };
  if (column.isShare && !unit && Math.abs(value) > 1)
    return { complaint: "Write twelve percent as 12% or as 0.12." };
  return { value, note: value === +typed ? "" : `Read as ${value}.` };
}

function readDuration(typed, { inMinutes }, { patterns }) {
  const found = typed.toLowerCase().match(new RegExp(patterns.clock, "u"))?.groups;
  if (!found || found.half) return { complaint: "Type a duration, such as 01:30:00 or 2 days 03:00:00." };
  const { minus, days = 0, first, second, third, part = "" } = found,
    scale = !third && (inMinutes || part) ? 1 : 60;
  const seconds = (60 * first + +second) * scale + +(third ?? 0) + +part.replace(",", ".");
  return { value: Math.round(1e6 * ((minus ? -seconds : seconds) + 86400 * days)) / 1e6 };
}

function choiceField({ values }) {
  const options = values.map((text, code) => Object.assign(new Option(text, code), { label: text }));
  const control = element(
    "select",
    new Option("(missing)", ""),
    ...options,
    new Option("(any other value)", "unseen"),
  );
  const text = () => (control.value ? (values[control.value] ?? "a value that training never saw") : "");
  return { control, text, read: () => (control.value ? { value: +control.value } : {}) };
}

// The same for 1, 1.0 and 01, and for spellings that differ only in case, spacing or a closing stop.
function likeness(text, { keepSpellings }) {
  if (/^[+-]?\d+(\.\d+)?$/.test(text) && text.length < 16) return +text;
  const key = text
    .normalize("NFKC")
    .toUpperCase()
    .toLowerCase()
    .replace(/\s|(?<=.)[.。 ]+$/g, "");
  return keepSpellings || /^(?:(?:([a-z])\1\/?)+|([a-z])\/\2)$/.test(key) ? text : key;
}

function searchField(control, { values }, typing, id) {
  const suggestions = Object.assign(element("datalist"), { id });
  // The wording quotes a value that could mislead. It may be typed with or without the quotes.
  const bare = values.map((text) =>
    text[0] === '"'
      ? text.slice(1, -1).replace(/\\(u[0-9a-f]{4}|[bfnrt\\"])/g, (escape) => JSON.parse(`"${escape}"`))
      : text,
  );
  const codes = new Map([values, bare].flatMap((texts) => texts.map((text, code) => [text, code]))),
    keys = bare.map((text) => likeness(text, typing));
  const suggest = () => {
    const matching = values.filter((text) => text.toLowerCase().includes(control.value.toLowerCase()));
    suggestions.replaceChildren(...matching.slice(0, MOST_SUGGESTIONS).map((text) => new Option(text)));
  };
  control.setAttribute("list", id);
  for (const type of ["focus", "input"]) control.addEventListener(type, suggest);
  const text = () => control.value.trim();
  const read = () => {
    if (!text()) return {};
    const value = codes.get(control.value) ?? codes.get(text().normalize("NFC"));
    if (value !== undefined || typing.gaps.includes(text())) return { value };
    const key = likeness(text(), typing),
      code = keys.indexOf(key);
    if (code < 0 || code !== keys.lastIndexOf(key))
      return { note: "Not seen in training: it goes where a gap goes." };
    return { value: code, note: `Read as ${values[code]}.` };
  };
  return { control, text, read, suggestions };
}
