import roblox from "../generated/globals.json" with { type: "json" };

/** Roblox's versions of these differ in nothing that a reducer may use, so Luau's own stay. */
const KEPT = ["os", "pcall", "xpcall"];

const standIn = (name: string) => `parts.standIn("${name}")`;
const additions = (library: string, functions: string[]) => [
  ...functions.map((name) => `${name} = ${standIn(`${library}.${name}`)}`),
  ...(library === "debug" ? roblox.profiling.map((name) => `${name} = parts.nothing`) : []),
];

/** Luau that sets the game's globals by name. Setting them through `getfenv` would turn off the VM's fast paths. */
export const globals = [
  "local parts = ...",
  ...[...Object.values(roblox.provided).flat(), ...roblox.ofProjects, ...roblox.lacking]
    .filter((name) => !KEPT.includes(name))
    .map((name) => `${name} = ${standIn(name)}`),
  ...Object.entries(roblox.lackingFunctions).map(
    ([library, functions]) => `${library} = parts.extended(${library}, { ${additions(library, functions).join()} })`,
  ),
  "print, warn, _G, table = parts.nothing, parts.nothing, {}, parts.table",
].join("\n");
