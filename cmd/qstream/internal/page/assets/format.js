// How figures and times are spelt. Times come from the API in the server's zone, and stay in it.

import { site } from "./site.js";

export const number = (n, digits = 0) => n.toLocaleString("en-US", { maximumFractionDigits: digits });

export const percent = (fraction) => (fraction === null ? "–" : `${number(100 * fraction)}%`);

export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

// As the command line rounds: an amount that lies exactly on half a cent goes to the even one.
export function cents(amount) {
  const isOnHalf = Number.isInteger(amount * 8) && !Number.isInteger(amount * 4);
  return isOnHalf ? 2 * Math.round(amount * 50) : Math.round(100 * amount.toFixed(2));
}

const inCurrency = (amount, more) => amount.toLocaleString("en-US", { style: "currency", currency: site.status.currency, ...more });

const TWO_DIGITS = { minimumFractionDigits: 2, maximumFractionDigits: 2 };

export const money = (amount) => (amount === null ? "unpriced" : inCurrency(cents(amount) / 100, TWO_DIGITS));

export const exactMoney = (amount) => inCurrency(amount, { minimumFractionDigits: 2, maximumFractionDigits: 6 });

const SHORT = { notation: "compact", maximumSignificantDigits: 3 };

export const shortNumber = (n) => n.toLocaleString("en-US", SHORT);

export const shortMoney = (amount) => inCurrency(amount, SHORT);

export const time = (text) => (text ? text.slice(0, 19).replace("T", " ") : "");

// A bound of a period has no time of day if that is midnight.
export const bound = (text) => time(text).replace(" 00:00:00", "");

export function duration(seconds) {
  if (seconds < 90) return `${Math.max(0, Math.round(seconds))} s`;
  if (seconds < 5400) return `${Math.round(seconds / 60)} min`;
  return seconds < 172800 ? `${number(seconds / 3600, 1)} h` : `${number(seconds / 86400, 1)} days`;
}

export const bytes = (n) => (n < 2 ** 30 ? `${number(n / 2 ** 20, 1)} MB` : `${number(n / 2 ** 30, 2)} GB`);
