declare module "*.luau" {
  const source: string;
  export default source;
}

declare module "*.wasm?bytes" {
  const bytes: Uint8Array<ArrayBuffer>;
  export default bytes;
}
