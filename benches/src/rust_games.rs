//! Three of the workloads' games with their reducers in Rust. Each makes the checks that its Luau makes.

use ledger_core::value::{Table, Value};

/// The state after an op, or `None` to refuse it.
pub type Reducer = fn(&Table, &Table) -> Option<Table>;

/// The reducer of the workload `name`, if there is one.
pub fn reducer(name: &str) -> Option<Reducer> {
    match name {
        "fresh" => Some(clicker),
        "small" => Some(adventure),
        "large" => Some(homestead),
        _ => None,
    }
}

fn count(value: &Value) -> Option<f64> {
    value.as_number().filter(|number| *number > 0.0 && number.fract() == 0.0)
}

/// Adds to a numeric field, and gives the sum unless that is below zero.
fn add(table: &mut Table, field: &str, amount: f64) -> Option<f64> {
    let value = table.get_mut(field)?;
    *value = (value.as_number()? + amount).into();
    value.as_number().filter(|sum| *sum >= 0.0)
}

fn inner<'a>(table: &'a mut Table, field: &str) -> Option<&'a mut Table> {
    table.get_mut(field)?.as_table_mut()
}

fn clicker(state: &Table, op: &Table) -> Option<Table> {
    let (mut next, power) = (state.clone(), state["Power"].as_number()?);
    match op["Kind"].as_str()? {
        "Click" => {
            let times = op["Times"].as_number().filter(|times| (1.0..=50.0).contains(times))?;
            add(&mut next, "Clicks", times).and(add(&mut next, "Cookies", times * power))?
        }
        "Upgrade" => add(&mut next, "Cookies", -power * power * 10.0).and(add(&mut next, "Power", 1.0))?,
        _ => return None,
    };
    Some(next)
}

fn adventure(state: &Table, op: &Table) -> Option<Table> {
    const PRICES: [(&str, u8); 8] = [
        ("Potion", 25),
        ("Ether", 40),
        ("Antidote", 15),
        ("Torch", 5),
        ("Rope", 12),
        ("Bomb", 60),
        ("Bread", 3),
        ("Scroll", 90),
    ];
    let mut next = state.clone();
    match op["Kind"].as_str()? {
        "Defeat" => {
            let (gold, stats) = (count(&op["Gold"])?, inner(&mut next, "Stats")?);
            add(stats, "Kills", 1.0).and(add(stats, "GoldEarned", gold)).and(add(&mut next, "Gold", gold))?;
            let (mut xp, mut level) = (add(&mut next, "Xp", count(&op["Xp"])?)?, state["Level"].as_number()?);
            while xp >= level * 100.0 {
                (xp, level) = (add(&mut next, "Xp", -level * 100.0)?, add(&mut next, "Level", 1.0)?);
            }
        }
        "Earn" => _ = add(&mut next, "Gold", count(&op["Amount"])?)?,
        "Spend" => _ = add(&mut next, "Gold", -count(&op["Amount"])?)?,
        "Buy" => {
            let (item, bought) = (op["Item"].as_str()?, count(&op["Count"])?);
            let (_, price) = PRICES.iter().find(|(name, _)| *name == item)?;
            add(&mut next, "Gold", -f64::from(*price) * bought)?;
            let owned =
                Some(state["Pouch"][item].as_number().unwrap_or(0.0) + bought).filter(|owned| *owned <= 999.0)?;
            inner(&mut next, "Pouch")?.set(item, owned);
        }
        "Use" => {
            let item = op["Item"].as_str()?;
            let owned = state["Pouch"][item].as_number()?;
            inner(&mut next, "Pouch")?.set(item, if owned > 1.0 { (owned - 1.0).into() } else { Value::Nil });
        }
        "Advance" => {
            let quest = inner(inner(&mut next, "Quests")?, op["Quest"].as_str()?)
                .filter(|quest| quest["Done"] != true.into())?;
            let done = add(quest, "Step", 1.0)? >= quest["Steps"].as_number()?;
            quest.set("Done", done);
        }
        "Configure" => {
            let setting = inner(&mut next, "Settings")?.get_mut(op["Setting"].as_str()?)?;
            (std::mem::discriminant(setting) == std::mem::discriminant(&op["Value"]))
                .then(|| *setting = op["Value"].clone())?;
        }
        _ => return None,
    }
    Some(next)
}

fn homestead(state: &Table, op: &Table) -> Option<Table> {
    let (mut next, kind) = (state.clone(), op["Kind"].as_str()?);
    if kind == "Collect" {
        add(&mut next, "Cash", op["Amount"].as_number().filter(|amount| *amount > 0.0)?)?;
        return Some(next);
    }
    let plot = inner(inner(&mut next, "Plots")?, op["Plot"].as_str()?)?;
    add(plot, "Edits", 1.0)?;
    let pieces = inner(plot, "Pieces")?.list_mut();
    let index = count(&op["Index"]).map(|index| index as usize - 1).filter(|index| *index < pieces.len());
    let placed = |mut piece: Table| {
        op["Position"]
            .as_table()
            .filter(|at| matches!(at.list(), [Value::Number(_), Value::Number(_), Value::Number(_)]))?;
        piece.set("Position", op["Position"].clone());
        piece.set("Turn", op["Turn"].as_number()?);
        Some(Value::Table(piece))
    };
    match kind {
        "Place" if pieces.len() < 600 => {
            pieces.push(placed(Table::from_iter([("Colour", "ffffff"), ("Model", op["Model"].as_str()?)]))?);
            add(&mut next, "Cash", -15.0)?;
        }
        "Shift" => pieces[index?] = placed(pieces[index?].as_table()?.clone())?,
        "Paint" => {
            _ = pieces[index?].as_table_mut()?.set("Colour", op["Colour"].as_str().filter(|colour| colour.len() == 6)?)
        }
        "Demolish" => {
            pieces.remove(index?);
            add(&mut next, "Cash", 7.0)?;
        }
        _ => return None,
    }
    Some(next)
}
