// Amounts are decimal strings. They are added as whole millionths, and only the sizes of bars use floats.

/** @param {string} amount */
function millionths(amount) {
  const [whole, part = ""] = amount.split(".");
  return BigInt(whole + part.padEnd(6, "0"));
}

/** @param {bigint} n */
const decimal = (n) =>
  `${n / 1_000_000n}.${String(n % 1_000_000n)
    .padStart(6, "0")
    .replace(/0{1,4}$/, "")}`;

/** @param {string[]} amounts */
export const sum = (...amounts) => decimal(amounts.reduce((total, amount) => total + millionths(amount), 0n));

/** Subtracts, and stops at zero. @param {string} amount @param {string} less */
export const minus = (amount, less) =>
  decimal(millionths(amount) > millionths(less) ? millionths(amount) - millionths(less) : 0n);

/** @param {string} [amount] */
export const some = (amount = "0") => Number(amount) > 0;

const isoCurrencies = Intl.supportedValuesOf("currency");

/**
 * Gives a sum to the cent. One below a cent stays exact, so that it never reads as nothing. So does one in a coin or
 * token, whose cent may be worth much.
 * @param {string} amount
 */
export function cents(amount, currency = "USD") {
  const [exact, cent] = [millionths(amount), 10_000n];
  return decimal(exact < cent || !isoCurrencies.includes(currency) ? exact : ((exact + cent / 2n) / cent) * cent);
}

/**
 * Reads an amount that a person typed, or throws a sentence for them. Some phones offer only a comma for the decimal point,
 * so one is taken where it cannot be a separator of thousands.
 * @param {string} typed @param {{zero?: boolean, most?: string}} bounds
 */
export function readAmount(typed, { zero, most }) {
  const amount = typed.replace(/^(\d*),(\d\d?)$/, "$1.$2");
  if (!/^(\d+\.?|\d*\.\d{1,6})$/.test(amount))
    throw new Error(`“${typed}” is not an amount. Write digits and a point, such as 12.50.`);
  if (!zero && !some(amount)) throw new Error("The amount must be above zero.");
  if (most && some(minus(amount, most))) throw new Error(`The amount can be at most ${most}.`);
  return sum(amount);
}
