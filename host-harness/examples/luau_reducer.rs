//! A store that runs a game's own Luau, with the core in WebAssembly: a player's session from load to shutdown.

#[cfg(all(feature = "luau", feature = "wasm"))]
fn main() -> Result<(), Box<dyn std::error::Error>> {
    use host_harness::Engine;
    use host_harness::datastore::{Mock, MockOptions};
    use host_harness::luau::game_from_source;
    use host_harness::runtime::Runtime;
    use host_harness::store::Ledger;
    use ledger_core::value::Table;

    const GAME: &str = r#"
        return {
            Name = "Heroes",
            Default = { Gold = 100 },
            Reducer = function(state, op)
                return if op.Kind == "Spend" and op.Amount <= state.Gold then { Gold = state.Gold - op.Amount } else nil
            end,
        }
    "#;

    let runtime = Runtime::real_time();
    let datastore = Mock::new(&runtime, MockOptions::default()).server(0);
    let ledger = Ledger::builder(&runtime, datastore).start(&Engine::wasm()?)?;
    let heroes = ledger.open(&game_from_source("heroes.luau", GAME)?)?;

    runtime.block_on(async {
        let session = heroes.load(101).await?.result?;
        session.observe(|state| println!("live: {state}"))?;
        for _ in 0..2 {
            println!("spend: {:?}", session.apply("Spend", Table::from_iter([("Amount", 60)]))?.reason());
        }
        ledger.close_all().await?.result?;
        println!("stored: {}", heroes.peek(101).await?.result?);
        Ok(())
    })
}

#[cfg(not(all(feature = "luau", feature = "wasm")))]
fn main() {
    eprintln!("this example needs the luau and wasm features");
}
