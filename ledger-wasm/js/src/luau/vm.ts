// One instance of the Luau VM from luau-web, driven through its C exports so that calls are synchronous.
import { luauBinary } from "../binaries.ts";
import { once } from "../module.ts";
import { decodeText } from "../wire/postcard.ts";

/** A Luau value as the VM's exports take and give it. For a table or a function, `value` is a reference. */
export interface LuauValue {
  readonly type: string;
  readonly value: string;
}

export interface Limits {
  readonly seconds: number;
  readonly megabytes: number;
}

/** A Luau error, after which the VM is still sound. After any other throw it is not. */
export class LuauError extends Error {}

interface Exports {
  readonly memory: WebAssembly.Memory;
  __wasm_call_ctors(): void;
  malloc(bytes: number): number;
  free(address: number): void;
  makeLuaState(environment: number): number;
  luauLoad(state: number, source: number, name: number): number;
  getLuaValue(state: number, index: number): number;
  pushValueToLuaWrapper(state: number, type: number, value: number, key: number): void;
  luaPcall(state: number, reference: number, argumentsKey: number): number;
  setreadonly(state: number, reference: number, readonly: number): void;
  luaUnref(state: number, reference: number): void;
}

/** The only function that the VM can call back. It makes a frozen table writable, which no script can do. */
export const THAW: LuauValue = { type: "jfunction", value: "1" };

const PAGE_BYTES = 65536;

export const compileVm = once(async () => WebAssembly.compile(await luauBinary()));

export class Vm {
  readonly #exports: Exports;
  readonly #limits: Limits;
  readonly #state: number;
  /** What the VM will ask for by index. */
  #texts: string[] = [];
  #arguments: readonly LuauValue[] = [];
  /** The JSON that it last handed over. */
  #result = "";
  /** Set at a call's first tick, so that short calls never read the clock. */
  #started: number | undefined;

  constructor(module: WebAssembly.Module, limits: Limits) {
    this.#limits = limits;
    const provided = this.#imports();
    const imports: Record<string, WebAssembly.ModuleImports> = {};
    for (const { module: from, name } of WebAssembly.Module.imports(module)) {
      (imports[from] ??= {})[name] =
        provided[name] ??
        (() => {
          throw new Error(`the Luau VM failed (${name})`);
        });
    }
    this.#exports = new WebAssembly.Instance(module, imports).exports as unknown as Exports;
    this.#exports.__wasm_call_ctors();
    this.#state = this.#exports.makeLuaState(1);
  }

  /** Good until the next call. */
  get memory(): Uint8Array {
    return new Uint8Array(this.#exports.memory.buffer);
  }

  /** Compiles a script. Errors in it cite `name`. */
  load(name: string, source: string): LuauValue {
    this.#started = undefined;
    this.#texts = [source, `@${name}`];
    const status = this.#exports.luauLoad(this.#state, 0, 1);
    this.#texts = [];
    this.#exports.getLuaValue(this.#state, -1);
    const loaded = JSON.parse(this.#result) as LuauValue;
    if (status !== 0) throw new LuauError(loaded.value);
    return loaded;
  }

  call(callee: LuauValue, ...values: LuauValue[]): LuauValue[] {
    this.#started = undefined;
    this.#arguments = values;
    const status = this.#exports.luaPcall(this.#state, Number(callee.value), 0);
    const results = JSON.parse(this.#result) as (LuauValue & { error?: string })[];
    if (status !== 0) throw new LuauError(results[0]?.error);
    return results;
  }

  #imports(): Record<string, (...values: never[]) => unknown> {
    const nothing = () => 0;
    const writeDate = (seconds: bigint, address: number) => this.#writeDate(seconds, address);
    return {
      tick: () => this.#tick(),
      emscripten_resize_heap: (bytes: number) => this.#grow(bytes >>> 0),
      acceptStringTransaction: (_: number, index: number) => this.#allocate(this.#texts[index] ?? ""),
      pushArgs: () => this.#arguments.map((value) => this.#push(value)).length,
      pushTransactionString: (_: number, json: number) => this.#take(json),
      setMultretData: (_state: number, _environment: number, json: number) => this.#take(json),
      __asyncjs__callJSFunction: (thread: number, _environment: number, _callee: number, json: number) =>
        this.#thaw(thread, json),
      pushRetData: nothing,
      ensureInterop: nothing,
      setEnvFromJS: nothing,
      warningsSilenced: () => 1,
      emscripten_date_now: () => Date.now(),
      emscripten_get_now: () => performance.now(),
      clock_time_get: (_clock: number, _precision: bigint, address: number) => {
        new DataView(this.memory.buffer).setBigUint64(address, BigInt(Math.round(performance.now() * 1e6)), true);
        return 0;
      },
      // Local time on a Roblox server is UTC.
      _tzset_js: nothing,
      _gmtime_js: writeDate,
      _localtime_js: writeDate,
    };
  }

  #tick(): void {
    const { seconds } = this.#limits;
    const now = performance.now();
    if (now - (this.#started ??= now) > seconds * 1000) {
      throw new Error(`the game's Luau passed the time limit of ${seconds} s`);
    }
  }

  /** Throws where it could refuse, since `pcall` can hide a failed allocation. */
  #grow(wanted: number): number {
    const { memory } = this.#exports;
    const most = this.#limits.megabytes * 2 ** 20;
    if (wanted > most) throw new Error(`the game's Luau passed the memory limit of ${this.#limits.megabytes} MB`);
    memory.grow(Math.ceil((Math.min(wanted * 1.25, most) - memory.buffer.byteLength) / PAGE_BYTES));
    return 1;
  }

  #allocate(text: string): number {
    const bytes = new TextEncoder().encode(`${text}\0`);
    const address = this.#exports.malloc(bytes.length);
    this.memory.set(bytes, address);
    return address;
  }

  #push({ type, value }: LuauValue): void {
    const kind = this.#allocate(type === "function" || type === "table" ? `l${type}` : type);
    const text = this.#allocate(value);
    this.#exports.pushValueToLuaWrapper(this.#state, kind, text, 0);
    this.#exports.free(kind);
    this.#exports.free(text);
  }

  #textAt(address: number): string {
    const { memory } = this;
    return decodeText(memory.subarray(address, memory.indexOf(0, address)));
  }

  #take(address: number): number {
    this.#result = this.#textAt(address);
    return 0;
  }

  /** The arguments are the function itself, and a new reference to the table. */
  #thaw(thread: number, json: number): number {
    const [, table] = JSON.parse(this.#textAt(json)) as [LuauValue, LuauValue];
    this.#exports.setreadonly(thread, Number(table.value), 0);
    this.#exports.luaUnref(thread, Number(table.value));
    return 0;
  }

  /** Fills in a C `struct tm`. */
  #writeDate(seconds: bigint, address: number): number {
    const date = new Date(Number(seconds) * 1000);
    if (Number.isNaN(date.getTime())) throw new Error("os.date was given a time that JavaScript cannot hold");
    const year = date.getUTCFullYear();
    const dayOfYear = Math.floor((date.getTime() - Date.UTC(year)) / 86_400_000);
    const time = [date.getUTCSeconds(), date.getUTCMinutes(), date.getUTCHours()];
    const day = [date.getUTCDate(), date.getUTCMonth(), year - 1900, date.getUTCDay(), dayOfYear];
    new Int32Array(this.memory.buffer, address).set([...time, ...day, 0, 0]);
    return 0;
  }
}
