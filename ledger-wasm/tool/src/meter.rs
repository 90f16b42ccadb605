//! Lets JavaScript stop the Luau VM, which is built without a way to set its interrupt.

use std::error::Error;

use walrus::ir::{BinaryOp, Loop, UnaryOp, Value, Visitor, dfs_in_order};
use walrus::{ConstExpr, InstrLocId, Module, ValType};

/// About 50 µs of ordinary Luau. It is no larger because one turn can copy megabytes.
const TURNS_PER_TICK: i32 = 10_000;

#[derive(Default)]
struct Loops(Vec<walrus::ir::InstrSeqId>);

impl Visitor<'_> for Loops {
    fn visit_loop(&mut self, found: &Loop) {
        self.0.push(found.seq);
    }
}

/// The same module, but calling the import `host.tick` every so many turns of its loops. That import may throw.
pub fn meter(wasm: &[u8]) -> Result<Vec<u8>, Box<dyn Error>> {
    let mut module = Module::from_buffer(wasm)?;
    let signature = module.types.add(&[], &[]);
    let (tick, _) = module.add_import_func("host", "tick", signature);
    let turns = module.globals.add_local(ValType::I32, true, false, ConstExpr::Value(Value::I32(TURNS_PER_TICK)));
    for (_, function) in module.funcs.iter_local_mut() {
        let mut loops = Loops::default();
        dfs_in_order(&mut loops, function, function.entry_block());
        for id in loops.0 {
            let mut body = function.builder_mut().instr_seq(id);
            let original: Vec<(_, InstrLocId)> = std::mem::take(body.instrs_mut());
            body.global_get(turns).unop(UnaryOp::I32Eqz);
            body.if_else(None, |due| _ = due.i32_const(TURNS_PER_TICK).global_set(turns).call(tick), |_| {});
            body.global_get(turns).i32_const(1).binop(BinaryOp::I32Sub).global_set(turns);
            body.instrs_mut().extend(original);
        }
    }
    Ok(module.emit_wasm())
}
