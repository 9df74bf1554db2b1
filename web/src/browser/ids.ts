/** A version 4 UUID. `crypto.randomUUID` is missing on pages served over plain HTTP. */
export function newId(): string {
  const digits = Array.from(crypto.getRandomValues(new Uint8Array(32)), (byte) => byte % 16);
  digits[12] = 4;
  digits[16] = 8 + (digits[16]! % 4);
  const hex = digits.map((digit) => digit.toString(16)).join("");
  return hex.replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}
