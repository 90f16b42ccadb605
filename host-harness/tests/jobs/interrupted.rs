//! Audits of what real calls leave behind when their server dies after any one write.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use host_harness::datastore::{Mock, MockOptions};
use host_harness::jobs::audit::{self, Kind, Options};
use host_harness::jobs::{Remote, Source, Workers};
use host_harness::runtime::Runtime;
use host_harness::store::{Key, Ledger, ReserveOptions, Store, leg};
use host_harness::{Engine, luau};
use ledger_core::value::Table;

use crate::planted::NOW;
use crate::support::ADVENTURE;

fn open(runtime: &Runtime, mock: &Mock) -> Store {
    let ledger = Ledger::builder(runtime, mock.server(0)).start(&Engine::native()).unwrap();
    ledger.open(&luau::game_from_source("game.luau", ADVENTURE).unwrap()).unwrap()
}

fn audit(runtime: &Runtime, mock: &Mock) -> (Vec<audit::Finding>, f64) {
    let load = || luau::game_from_source("game.luau", ADVENTURE);
    let source = Source::Remote(Remote::new(runtime, Rc::new(mock.server(0))));
    let (options, mut found) = (Options { now: runtime.unix_time(), ..Options::default() }, Vec::new());
    let note = |finding| {
        found.push(finding);
        Ok(())
    };
    let summary = audit::run(&source, &Workers::new(Engine::native(), &load), &options, &(), note).unwrap();
    (found, summary.supply.unwrap().total())
}

#[test]
fn nothing_is_accused_while_under_way_and_resettling_mends_what_is_left_with_the_supply_whole() {
    let runtime = Runtime::virtual_time(NOW);
    let (mock, writes) = (Mock::new(&runtime, MockOptions::INSTANT), Rc::new(RefCell::new(Vec::new())));
    let log = writes.clone();
    mock.watch(move |place, text| log.borrow_mut().push((place.clone(), text.unwrap().to_owned())));
    let (store, amount) = (open(&runtime, &mock), || Table::from_iter([("Amount", 5)]));
    runtime.block_on(async {
        store.edit(1, "Earn", amount()).await.unwrap().result.unwrap();
        store.edit(2, "Spend", amount()).await.unwrap().result.unwrap();
        store.transfer(1, 2, 30.0, Some("pay")).await.unwrap().result.unwrap();
        let gift = ReserveOptions { hold: None, to: Some(2.into()) };
        store.reserve(1, "Gold", 20.0, "gift", gift).await.unwrap().result.unwrap();
        store.grant(1, "gift").await.unwrap().result.unwrap();
        let legs = [leg(&store, 1, "Spend", amount()), leg(&store, 2, "Earn", amount())];
        store.tx("trade", legs).await.unwrap().result.unwrap();
    });

    let (writes, mut kinds) = (writes.take(), BTreeSet::new());
    for landed in 2..=writes.len() {
        let runtime = Runtime::virtual_time(NOW);
        let mock = Mock::new(&runtime, MockOptions::INSTANT);
        writes[..landed].iter().for_each(|(place, text)| mock.seed(place.clone(), text, NOW));
        assert_eq!(audit(&runtime, &mock).0, [], "after {landed} writes");
        runtime.block_on(runtime.sleep(1_800.0));
        let (found, supply) = audit(&runtime, &mock);
        // Half of a committed transaction is out of sight until it is resettled.
        assert!(
            supply == 200.0 || found.iter().any(|finding| finding.kind == Kind::ParkedLeg),
            "after {landed} writes"
        );
        let store = open(&runtime, &mock);
        for finding in found.iter().filter(|finding| finding.mend == Some(audit::Mend::Resettle)) {
            drop(runtime.block_on(store.resettle(Key::typed(&finding.key, store.definition().keys))));
        }
        let (left, supply) = audit(&runtime, &mock);
        assert!(left.iter().all(|finding| finding.kind == Kind::OrphanMarker), "after {landed} writes: {left:?}");
        assert_eq!(supply, 200.0, "after {landed} writes");
        kinds.extend(found.iter().map(|finding| finding.kind));
    }
    assert_eq!(kinds, [Kind::StrandedTransfer, Kind::ParkedLeg, Kind::LapsedReservation, Kind::OrphanMarker].into());
}
