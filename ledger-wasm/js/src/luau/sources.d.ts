declare module "*.luau" {
  const source: string;
  export default source;
}
