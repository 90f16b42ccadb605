//! A store whose rules are written in Rust: a purchase that is granted once, and a tip.

use host_harness::datastore::{Mock, MockOptions};
use host_harness::runtime::Runtime;
use host_harness::store::Ledger;
use host_harness::{Engine, Game};
use ledger_core::fold::Definition;
use ledger_core::value::{Table, Value};

fn reduce(state: &Table, op: &Table) -> Option<Table> {
    let mut next = state.clone();
    match op["Kind"].as_str()? {
        "Earn" => next.set("Gold", state["Gold"].as_number()? + op["Amount"].as_number()?),
        _ => return None,
    };
    Some(next)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let definition = Definition::new("Heroes", Table::from_iter([("Gold", 100)]));
    let game = Game::rust(Definition { balance: Some("Gold".into()), ..definition }, reduce)?;

    let runtime = Runtime::real_time();
    let datastore = Mock::new(&runtime, MockOptions::default()).server(0);
    let heroes = Ledger::builder(&runtime, datastore).start(&Engine::native())?.open(&game)?;

    runtime.block_on(async {
        let purchase = Table::from_iter([("Amount", Value::from(50)), ("Once", "receipt:8412".into())]);
        heroes.edit(101, "Earn", purchase.clone()).await?.result?;
        println!("already applied: {}", heroes.edit(101, "Earn", purchase).await?.already_applied);

        heroes.transfer(101, 202, 30.0, Some("tip:1")).await?.result?;
        println!("101 has {}", heroes.peek(101).await?.result?["Gold"]);
        Ok(())
    })
}
