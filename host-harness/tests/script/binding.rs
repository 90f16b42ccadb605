use crate::support::*;

#[test]
fn a_reducer_can_call_its_own_session_and_other_stores() {
    let script = "local other, session, seen, edit = open('Other')
        local store = open('Main', { Reducer = function(state, op)
            if session and not edit then
                edit = other:Edit(1, 'Add', { Amount = 7 })
                seen = { session:Get().Gold, other:Expect(ann):Apply('Add', { Amount = 1 }) }
            end
            return add(state, op)
        end })
        store:Load(ann) other:Load(ann) session = store:Expect(ann)
        print(session:Apply('Add', { Amount = 5 }), session:Get().Gold, seen[1], seen[2])
        print(edit:Wait(), other:Read(ann).Gold, other:Peek(1):Wait().Gold)";
    assert_eq!(run(script).lines(), "true 5 0 true|true 1 7");
}

#[test]
fn a_listener_can_apply_and_commit() {
    let script = "local store, seen, commit = open('Main'), {}
        store:Load(ann) local session = store:Expect(ann)
        session:Observe():Subscribe(function(state)
            table.insert(seen, state.Gold)
            assert(state == session:Get())
            if state.Gold == 1 then session:Apply('Add', { Amount = 10 }) end
            if state.Gold == 11 and not commit then commit = session:Commit('Add', { Amount = 100 }) end
        end)
        print(session:Apply('Add', { Amount = 1 }), table.concat(seen, ' '))
        print(commit:Wait(), store:Peek(1):Wait().Gold, seen[#seen])";
    let ran = run(script);
    assert_eq!((&*ran.lines(), &*ran.err), ("true 1 11|true 111 111", ""));
}

#[test]
fn a_clock_can_read_a_session() {
    let script = "local store = open('Main') store:Load(ann) local session = store:Expect(ann)
        session:Apply('Add', { Amount = 5 })
        Ledger.UseClock(function() return 1900000000 + store:Read(ann).Gold end)
        print(session:Commit('Add', { Amount = 1, Once = 'a' }):Wait(), store:Inspect(1):Wait().Ops[2].OnceAt)";
    assert_eq!(run(script).lines(), "true 1900000005");
}

#[test]
fn a_clock_that_breaks_fails_the_run() {
    let script = "local store, time = open('Main'), 1900000000
        Ledger.UseClock(function() return time end) time = nil
        store:Edit(1, 'Add', { Amount = 1, Once = 'a' }):Wait()";
    run(script).fails_with(1, "Ledger.UseClock");
}

#[test]
fn on_load_failed_can_repair_the_key_and_load_again() {
    let script = "local raw, store = game:GetService('DataStoreService'):GetDataStore('Main')
        raw:SetAsync('1', { Envelope = 9 })
        store = open('Main', { OnLoadFailed = function(player, reason)
            print(reason, select(2, store:Peek(1):Wait()))
            raw:RemoveAsync('1') store:Load(player)
            return true
        end })
        store:Load(ann) print(store:IsLoaded(ann))";
    assert_eq!(run(script).lines(), "Behind Behind|true");
}

#[test]
fn a_state_is_the_reducers_own_table_and_never_changes_afterwards() {
    let script = "local made
        local store = open('Main', { Reducer = function(state, op) made = add(state, op) return made end })
        store:Load(ann) local session = store:Expect(ann)
        session:Apply('Add', { Amount = 1 })
        print(session:Get() == made)
        session:Apply('Add', { Amount = 1, Once = 'a' })
        local earlier = session:Get()
        session:Apply('Add', { Amount = 1, Once = 'b' })
        print(earlier.Gold, earlier._Received['o:b'], earlier.Bag == session:Get().Bag, session:DidApply('b'))";
    assert_eq!(run(script).lines(), "true|2 nil true true");
}

#[test]
fn a_subscription_outlives_every_reference_to_its_session() {
    let script = "local store = open('Main') store:Load(ann)
        store:Expect(ann):Observe():Subscribe(function(state) print(state.Gold) end)
        for _ = 1, 300 do buffer.create(1e5) store:IsLoaded(ann) end
        store:Expect(ann):Apply('Add', { Amount = 3 })";
    assert_eq!(run(script).lines(), "3");
}

#[test]
fn a_reducer_that_needs_roblox_fails_the_run_even_under_pcall() {
    for use_of_roblox in ["pcall(function() return workspace.Shop.Price end)", "local _ = price < 3"] {
        let script = format!(
            "local price = workspace.Shop.Price
            local store = open('Main', {{ Reducer = function(state) {use_of_roblox} return state end }})
            store:Load(ann) local session = store:Expect(ann)
            print((pcall(session.Apply, session, 'Add')), store:Edit(1, 'Add'):Happened(true))"
        );
        let ran = run(&script);
        assert_eq!(ran.out, "false false\n");
        ran.fails_with(1, "a reducer or migration uses");
    }
}

#[test]
fn use_real_goes_back_to_the_data_store_service() {
    let script = "local store = open('Main')
        store:Edit(1, 'Add', { Amount = 4 }):Wait()
        Ledger.UseMock() print(store:Peek(1):Wait().Gold)
        Ledger.UseReal() print(store:Peek(1):Wait().Gold)
        local row = store:History(1):Wait()[1]
        print(row.Deleted, store:PeekVersion(1, row.Version):Wait().Gold)";
    assert_eq!(run(script).lines(), "0|4|false 4");
}

#[test]
fn odd_arguments_get_the_answers_that_ledger_gives() {
    let script = "local store = open('Main')
        print(store:Edit(1, 'Add', setmetatable({ Amount = 1, Item = setmetatable({ 5 }, {}) }, {})):Wait())
        print(store:Inspect(1):Wait().Ops[1].Item[1], store:Edit(1, '\\255', { Amount = 1 }):Wait())
        print(store:PeekVersion(1, 'unknown'):Wait())";
    assert_eq!(run(script).lines(), "true nil|5 false Invalid|nil Unresolved");
}

#[test]
fn a_misuse_names_the_scripts_own_line() {
    run("local store = open('Main')\nstore:Peek({})").fails_with(1, "test.luau:2: a key must be");
}

#[test]
fn odd_arguments_that_ledger_answers_are_answered() {
    let script = "Ledger.UseMock({ Players = 2.5 })
        local store = open('Main') store:Load(ann)
        print(store:Expect(ann):CommitOp(5):Wait())
        print(store:Get({}), store:IsLoaded({ UserId = -1 }), store:Read({}))
        print((pcall(store.Get, open('Names', { Keys = 'String' }), ann)))";
    assert_eq!(run(script).lines(), "false Invalid|nil false nil|false");
}
