// Runs a game's own Luau. The reducer's host is itself Luau, and this side only carries its mail.
import * as check from "../check.ts";
import { LedgerError, messageOf } from "../error.ts";
import { engineFor } from "../fold.ts";
import { BOOK_FIELDS, Game, type ReducerHost, worthRemembering } from "../game.ts";
import { PACKED_BYTES_MAX, TEXT_NESTING_MAX } from "../generated/limits.ts";
import type { Batch, Definition, ReducerReply } from "../generated/messages.ts";
import type { Table } from "../value.ts";
import { pack } from "../wire/pack.ts";
import { Unpacker } from "../wire/unpack.ts";
import environment from "./environment.luau";
import { globals } from "./globals.ts";
import host from "./host.luau";
import mail from "./mail.luau";
import readOptions from "./options.luau";
import run from "./run.luau";
import { compileVm, type Limits, LuauError, type LuauValue, THAW, Vm } from "./vm.ts";

/** Where a game's source came from, and how far it may go. */
export interface LuauOptions {
  /** What errors call the source. The default is `game.luau`. */
  readonly fileName?: string;
  /** For loading the game, or for one run of up to 512 ops. The default is 10. */
  readonly timeLimitSeconds?: number;
  /** For the VM, garbage included: 64 to 1024. The default is 512. */
  readonly memoryLimitMegabytes?: number;
}

/**
 * Each is run with one table, which it adds to. The game shares their globals and can replace any, so each first takes
 * those that it uses into locals.
 */
const PARTS = { mail, environment, globals, options: readOptions, run, host };
const FIRST_PART = `return {
  thaw = ...,
  NESTING_MAX = ${TEXT_NESTING_MAX},
  BYTES_MAX = ${PACKED_BYTES_MAX},
  BOOK_FIELDS = { ${BOOK_FIELDS.map((field) => `"${field}"`).join()} },
}`;
/** Where a buffer's bytes begin in the object that `tostring` gives the address of. */
const BUFFER_HEADER_BYTES = 8;

/** A VM with the game loaded in it. */
class Running {
  readonly definition: Definition;
  readonly ledgerVersion: string | undefined;
  readonly #vm: Vm;
  readonly #reserve: LuauValue;
  readonly #serve: LuauValue;
  #mailbox = { address: 0, room: 0 };

  constructor(vm: Vm, fileName: string, source: string) {
    this.#vm = vm;
    const parts = vm.call(vm.load("ledger", FIRST_PART), THAW)[0]!;
    const exported = Object.entries(PARTS).map(([name, part]) => vm.call(vm.load(`ledger/${name}`, part), parts));
    const [start, reserve, serve] = exported.at(-1) as [LuauValue, LuauValue, LuauValue];
    [this.#reserve, this.#serve] = [reserve, serve];
    // The game is compiled last, so that it sees the globals that the environment set.
    const [options, defaultState] = this.#collect(vm.call(start, vm.load(fileName, source)));
    const { ledgerVersion, ...definition } = options as Definition & { ledgerVersion?: string };
    this.definition = { ...definition, default: defaultState };
    this.ledgerVersion = ledgerVersion;
  }

  serve({ orders, question }: Batch): ReducerReply {
    const thinned = orders.map((order) =>
      order.tag === "Remember" ? { ...order, tokens: worthRemembering(order.tokens) } : order,
    );
    const letter = pack({ orders: thinned, question }, { nested: true });
    if (letter.length > this.#mailbox.room) {
      this.#locate(this.#vm.call(this.#reserve, { type: "number", value: String(letter.length) }));
    }
    this.#vm.memory.set(letter, this.#mailbox.address);
    const [head, enclosed] = this.#collect(this.#vm.call(this.#serve));
    const reply = head as ReducerReply;
    if (reply.tag === "Value") reply.value = enclosed;
    if (reply.tag === "Reduced" && enclosed.length > 0) {
      if (reply.value.stop) reply.value.stop.op = enclosed;
      else reply.value.outline = enclosed;
    }
    return reply;
  }

  /** The VM says where the mailbox is whenever it has moved. */
  #locate([place, room]: LuauValue[]): void {
    if (!place) return;
    const address = Number(place.value.slice("buffer: ".length)) + BUFFER_HEADER_BYTES;
    this.#mailbox = { address, room: Number(room!.value) };
  }

  /** A reply is where it ends, one packed value to read, and perhaps another to pass on. */
  #collect(results: LuauValue[]): [head: unknown, enclosed: Uint8Array] {
    this.#locate(results);
    const unpacker = new Unpacker(this.#vm.memory.subarray(this.#mailbox.address));
    const end = unpacker.value() as number;
    return [unpacker.value(), unpacker.bytes.slice(unpacker.at, end)];
  }
}

/** A VM that was stopped in the middle of its work is thrown away, with the states that it held. */
function hostOver(start: () => Running): ReducerHost {
  let running: Running | undefined;
  return {
    serve(batch) {
      try {
        return (running ??= start()).serve(batch);
      } catch (error) {
        if (error instanceof LuauError) throw error;
        running = undefined;
        const crashed = error instanceof WebAssembly.RuntimeError || error instanceof RangeError;
        throw crashed ? new Error(`the Luau VM crashed: ${error.message}`) : error;
      }
    },
  };
}

function limitsOf(options: LuauOptions): Limits {
  const seconds = check.number("timeLimitSeconds", options.timeLimitSeconds ?? 10);
  const megabytes = check.number("memoryLimitMegabytes", options.memoryLimitMegabytes ?? 512);
  if (seconds > 0 && megabytes >= 64 && megabytes <= 1024) return { seconds, megabytes };
  throw new LedgerError("Misuse", "timeLimitSeconds must be above 0, and memoryLimitMegabytes 64 to 1024");
}

/**
 * The game of one Luau source that returns the table `Ledger.New` takes, such as `ledger bundle` writes.
 *
 * ```js
 * const game = await luauGame(await readFile("game.luau", "utf8"));
 * ```
 */
export async function luauGame<S = Table>(source: string, options: LuauOptions = {}): Promise<Game<S>> {
  const limits = limitsOf(check.options("options", options, ["fileName", "timeLimitSeconds", "memoryLimitMegabytes"]));
  const fileName = check.text("fileName", options.fileName ?? "game.luau");
  const text = check.fileText("source", source);
  if (text.includes("\0")) throw new LedgerError("Misuse", `${fileName} holds a zero byte: save it as UTF-8`);
  const module = await compileVm();
  // The VM takes an empty text as a missing one.
  const load = () => new Running(new Vm(module, limits), fileName, `${text}\n`);
  let first: Running | undefined;
  try {
    first = load();
  } catch (error) {
    throw new LedgerError(error instanceof LuauError ? "Misuse" : "Halted", messageOf(error));
  }
  const start = () => {
    const running = first ?? load();
    first = undefined;
    return running;
  };
  const game = new Game<S>(first.definition, undefined, first.ledgerVersion, () => hostOver(start));
  // The module checks the options as it comes to know the game.
  await engineFor(game);
  return game;
}
