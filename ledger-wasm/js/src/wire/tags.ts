// The first byte of a packed value. docs/module-interface.md has the format.
export const NIL = 0;
export const FALSE = 1;
export const TRUE = 2;
export const NUMBER = 3;
export const STRING = 4;
export const BUFFER = 5;
export const UNSTORABLE = 6;
export const TABLE = 7;
export const MEASURED = 8;

export const TABLE_HEADER_BYTES = 13;
