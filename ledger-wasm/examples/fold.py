"""Folds a record through a Python reducer, with wasmtime and the module alone.

    ledger module ledger.wasm
    python fold.py ledger.wasm record.json

docs/module-interface.md describes the messages. The numbers below are their variants.
"""

import io
import json
import struct
import sys

import wasmtime

DEFAULT = {"Gold": 100}
BOOKS = ["_Received", "_Held", "_Booked"]
slots: dict = {}


def reducer(state: dict, op: dict) -> dict | None:
    return {**state, "Gold": state["Gold"] + op["Amount"]} if op["Kind"] == "Earn" else None


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([128 | number & 127]) + varint(number >> 7)


def blob(contents: bytes) -> bytes:
    return varint(len(contents)) + contents


def pack(value) -> bytes:
    if value is None or isinstance(value, bool):
        return bytes([[None, False, True].index(value)])
    if isinstance(value, (int, float)):
        return struct.pack("<Bd", 3, value)
    if isinstance(value, (str, bytes)):
        tag, contents = (4, value.encode()) if isinstance(value, str) else (5, value)
        return struct.pack("<BI", tag, len(contents)) + contents
    items, fields = (value, {}) if isinstance(value, list) else ([], value)
    body = b"".join(map(pack, items + [part for field in fields.items() for part in field]))
    return struct.pack("<BIII", 7, len(body), len(items), len(fields)) + body


class Reader(io.BytesIO):
    def varint(self) -> int:
        byte = self.read(1)[0]
        return byte if byte < 128 else byte & 127 | self.varint() << 7

    def blob(self) -> bytes:
        return self.read(self.varint())

    def each(self, read) -> list:
        return [read() for _ in range(self.varint())]

    def packed(self):
        return Reader(self.blob()).value()

    def value(self):
        tag = self.read(1)[0]
        if tag < 3:
            return [None, False, True][tag]
        if tag == 3:
            return struct.unpack("<d", self.read(8))[0]
        (length,) = struct.unpack("<I", self.read(4))
        if tag < 7:
            return self.read(length) if tag == 5 else self.read(length).decode()
        items, fields = struct.unpack("<II", self.read(8))
        return [self.value() for _ in range(items)] or {self.value(): self.value() for _ in range(fields)}


def obey(r: Reader) -> None:
    order, slot = r.varint(), r.varint()
    if order == 0:  # Load
        slots[slot] = r.packed()
    elif order == 2:  # Patch
        into, entries = r.varint(), r.packed()
        links = r.each(lambda: (BOOKS[r.varint()], slots[r.varint()] if r.varint() else None))
        r.varint()  # Copying is always allowed.
        slots[into] = {key: value for key, value in {**slots[slot], **entries, **dict(links)}.items() if value is not None}
    elif order == 4:  # Release. Nothing needs freezing, since this reducer changes nothing that it is given.
        slots.pop(slot, None)


def answer(r: Reader) -> bytes:
    question, state = r.varint(), slots[r.varint()]
    if question == 1:  # Read. The path is empty, since this default has no tables in it.
        _, keys = r.each(r.blob), r.each(r.blob)
        return b"\2" + blob(pack([state.get(key.decode()) for key in keys]))
    if question == 2:  # Fill
        r.each(r.blob)
        state.update(r.packed())
        return b"\0"
    if question == 4:  # Reduce
        ops, into, _, plain = r.packed(), r.varint(), r.varint(), 0
        while plain < len(ops) and (result := reducer(state, ops[plain])) is not None:
            state, plain = result, plain + 1
        slots[into] = state
        stop = b"\0" if plain == len(ops) else b"\1\0\0\0"  # Refused, having returned nil and left the op alone
        return b"\3" + varint(plain) + stop + b"\0\0"  # Not aliased, and no outline
    assert (question, r.varint()) == (5, 0), "this host serves only what a fold asks"  # Export, whole
    return b"\2" + blob(pack({key: value for key, value in state.items() if key not in BOOKS}))


store = wasmtime.Store()
module = wasmtime.Module.from_file(store.engine, sys.argv[1])
linker = wasmtime.Linker(store.engine)
linker.define_unknown_imports_as_traps(module)
exports = linker.instantiate(store, module).exports(store)
assert exports["ledger_interface_version"](store) == 1


def step(message: bytes) -> Reader:
    exports["memory"].write(store, message, exports["ledger_input"](store, len(message)))
    address, length = divmod(exports["ledger_step"](store, len(message)), 1 << 32)
    return Reader(exports["memory"].read(store, address, address + length))


def call(body: bytes) -> Reader:
    """With one call under way and no store, each step gives one output: a request for the reducer, or the answer."""
    r = step(b"\0\0" + body)
    while (output := (r.varint(), r.varint(), r.varint()))[1] == 1:
        r.read(2)  # Reducer, for game 0
        r.each(lambda: obey(r))
        r = step(b"\1" + varint(output[2]) + b"\0\0" + answer(r))
    if r.varint() == 1:
        sys.exit(f"the module gave error {r.varint()}: {r.read()!r}")
    r.varint()  # The call says which answer it gives.
    return r


call(b"\0\0" + blob(b"Heroes") + b"\0" + blob(pack(DEFAULT)) + b"\1" + blob(b"Gold") + b"\0")  # Define game 0
with open(sys.argv[2], encoding="utf-8-sig") as record:
    report = call(b"\2\0" + blob(record.read().encode()) + b"\0")  # Fold into state 0
applied = report.each(lambda: bool(report.varint()))
print(json.dumps({"applied": applied, "state": call(b"\3\0").packed()}, default=list))  # Pack state 0
