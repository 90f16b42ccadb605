//! A store's options and its code.

use std::rc::Rc;

use ledger_core::Error;
use ledger_core::fold::Definition;
use ledger_core::world::reducer::ImmediateReducer;
use ledger_core::world::rust_reducer::{Reduce, RustReducer};

type OpenReducer = dyn Fn() -> Result<Rc<dyn ImmediateReducer>, Error>;

/// What a game gives `Ledger.New`. One game can be used on any number of engines at once.
///
/// ```
/// use host_harness::luau;
///
/// let source = "return { Name = 'Heroes', Default = { Gold = 100 }, Reducer = function(state) return state end }";
/// let game = luau::game_from_source("hero.luau", source)?;
/// assert_eq!(game.definition().name, "Heroes");
/// # Ok::<(), host_harness::Error>(())
/// ```
#[derive(Clone)]
pub struct Game {
    definition: Definition,
    open: Rc<OpenReducer>,
}

impl Game {
    /// A game whose rules are written in Rust.
    pub fn rust(definition: Definition, rules: impl Reduce + 'static) -> Result<Self, Error> {
        let rules = Rc::new(rules);
        Self::new(definition, move || Ok(Rc::new(RustReducer::new(rules.clone()))))
    }

    /// A game whose code is hosted by what `open` gives, which must be a new host each time.
    pub fn new(
        definition: Definition,
        open: impl Fn() -> Result<Rc<dyn ImmediateReducer>, Error> + 'static,
    ) -> Result<Self, Error> {
        definition.validate()?;
        Ok(Self { definition, open: Rc::new(open) })
    }

    /// Its options.
    pub fn definition(&self) -> &Definition {
        &self.definition
    }

    /// A new host of its code, with no states yet.
    pub fn open_reducer(&self) -> Result<Rc<dyn ImmediateReducer>, Error> {
        (self.open)()
    }
}
