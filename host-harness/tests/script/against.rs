use host_harness::datastore::{Mock, MockOptions};
use host_harness::luau::roblox::Options;
use host_harness::luau::script::Original;
use host_harness::runtime::Runtime;
use ledger_core::world::datastore::Place;
use tempfile::TempDir;

use crate::support::*;

/// Just enough of a Ledger for a record with no snapshot, whose ops all apply.
const LIBRARY: &str = "
local Store = {}
Store.__index = Store
function Store:Fold(record)
    local state = self.Default
    for _, op in record.Ops do state = self.Reducer(state, op) or state end
    return state
end
function Store:Peek(key)
    local state = self:Fold(self.Raw:GetAsync(key))
    return { Wait = function() return state end }
end
function Store:Sign(key) return self.Raw:SetAsync(key, `{game.JobId} {os.time()}`) end
function Store:Records() return self end
function Store:Format() end
function Store:Compact(key)
    self.Raw:UpdateAsync(key, function(record)
        local seen = {}
        for index, op in record.Ops do seen[index] = op.Id end
        return { Envelope = 1, Snapshot = self:Fold(record), Bytes = 10, Ops = {}, Seen = seen, Version = 0, Floor = 0 }
    end)
end
return {
    CloseAll = function() end,
    New = function(options)
        local raw = game:GetService('DataStoreService'):GetDataStore(options.Name)
        return setmetatable({ Default = options.Default, Reducer = options.Reducer, Raw = raw }, Store)
    end,
}";

const GAME: &str = "return { Name = 'Main', Default = { Gold = 0 }, Reducer = function(state, op) return { Gold = state.Gold + op.Amount } end }";
const RECORD: &str = r#"{"Ops":[{"Id":"a:1","Kind":"Add","Amount":2},{"Id":"a:2","Kind":"Add","Amount":3}]}"#;
const MEASURE: &str = "return function(state) return #game:GetService('HttpService'):JSONEncode(state) end";

fn project(right: &str, wrong: &str) -> TempDir {
    let [main, measure] = [LIBRARY, MEASURE].map(|source| source.replace(right, wrong));
    folder(&[
        ("game/game.luau", GAME),
        ("game/test.luau", "print(require('@ledger').UseMock)"),
        ("record.json", RECORD),
        ("library/src/init.luau", &main),
        ("library/src/Encode/Measure.luau", &measure),
    ])
}

fn on_record(folder: &TempDir, command: &[&str]) -> Ran {
    ledger(folder, &[command, &["--game", "game/game.luau", "record.json", "--against", "library"]].concat())
}

#[test]
fn check_agrees_with_a_library_that_is_right() {
    let said = on_record(&project("", ""), &["check"]).lines();
    assert!(said.contains("native, wasm and the original agree on 2 ops, the state (10 bytes)"), "{said}");
}

#[test]
fn check_names_what_a_wrong_library_gets_wrong() {
    for (right, wrong, message) in [
        ("local state = self.Default", "local state = { Gold = 1 }", "the state at Gold is 5 on both engines and 6"),
        ("Reducer = options.Reducer", "Reducer = function() end", "at op 1 (\"a:1\", kind \"Add\"), the verdict"),
        ("return #game", "return 1 + #game", "the size is 10 on both engines and 11"),
        ("Seen = seen", "Seen = {}", "the compacted record at Seen"),
        ("local seen = {}", "error() local seen", "left as it is"),
    ] {
        on_record(&project(right, wrong), &["check"]).fails_with(1, message);
    }
}

#[test]
fn a_folder_that_is_not_ledger_is_said_to_be_so() {
    on_record(&project("New =", "Old ="), &["check"]).fails_with(2, "is not Ledger");
    on_record(&project("Store:Records", "Store:Other"), &["check"]).fails_with(2, "no Records");
}

#[test]
fn bench_times_the_library_beside_both_engines() {
    let said = on_record(&project("", ""), &["bench", "--time", "1"]).lines();
    assert!(said.contains("load     original") && said.contains("compact  original"), "{said}");
}

#[test]
fn a_script_gets_the_library_as_its_ledger() {
    let folder = project("", "");
    assert_eq!(ledger(&folder, &["run", "game/test.luau", "--against", "library"]).lines(), "nil");
}

#[test]
fn several_servers_share_one_mock_with_their_own_names_and_clocks() {
    let (folder, runtime) = (project("", ""), Runtime::virtual_time(1_800_000_000.0));
    let (mock, path) = (Mock::new(&runtime, MockOptions::default()), |name| folder.path().join(name));
    for (name, clock_offset, expected) in [("north", 0.0, "north 1800000000"), ("south", 5.0, "south 1800000005")] {
        let options = Options { job_id: Some(name.into()), clock_offset, ..Options::default() };
        let server = Original::start(&path("library"), &path("game/game.luau"), &runtime, &mock.server(0), options);
        let server = server.unwrap();
        runtime.block_on(server.call(&server.open(None).unwrap(), "Sign", name).unwrap()).unwrap();
        assert_eq!(mock.get(&Place::new("Main", name)).unwrap().text, format!("\"{expected}\""));
    }
}

#[test]
fn a_server_can_store_its_tables_with_sorted_keys() {
    let (folder, runtime) = (project("", ""), Runtime::virtual_time(1_800_000_000.0));
    let (mock, path) = (Mock::new(&runtime, MockOptions::default()), |name| folder.path().join(name));
    let (options, place) = (Options { sorts_stored_keys: true, ..Options::default() }, Place::new("Main", "k"));
    let server =
        Original::start(&path("library"), &path("game/game.luau"), &runtime, &mock.server(0), options).unwrap();
    mock.seed(place.clone(), RECORD, 1_800_000_000.0);
    runtime.block_on(server.call(&server.open(None).unwrap(), "Compact", "k").unwrap()).unwrap();
    assert_eq!(
        mock.get(&place).unwrap().text,
        r#"{"Bytes":10,"Envelope":1,"Floor":0,"Ops":[],"Seen":["a:1","a:2"],"Snapshot":{"Gold":5},"Version":0}"#
    );
}
