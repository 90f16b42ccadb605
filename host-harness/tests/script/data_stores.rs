use crate::support::*;

fn with_store(script: &str) -> String {
    run(&format!(
        "local service = game:GetService('DataStoreService') local raw = service:GetDataStore('Raw') {script}"
    ))
    .lines()
}

#[test]
fn values_go_through_json_and_keep_their_versions() {
    let script = "local first = raw:SetAsync('k', { A = buffer.fromstring('hi') })
        local value, info = raw:GetAsync('k')
        print(buffer.tostring(value.A), info.Version == first, info.UpdatedTime == os.time() * 1000)
        print(raw:IncrementAsync('n', 2), (raw:RemoveAsync('n')), raw:GetAsync('n') == nil)
        raw:SetAsync('k', 2)
        print(raw:GetVersionAsync('k', first).A ~= nil, (service:GetDataStore('Raw', 'other'):GetAsync('k')))
        print(raw:ListVersionsAsync('k', Enum.SortDirection.Ascending):GetCurrentPage()[1].Version == first)
        print(raw:ListVersionsAsync('n'):GetCurrentPage()[1].IsDeleted)";
    assert_eq!(with_store(script), "hi true true|2 2 true|true nil|true|true");
}

#[test]
fn what_roblox_would_not_store_throws() {
    let script = "for _, call in { { '', 1 }, { string.rep('k', 51), 1 }, { 'k' }, { 'k', print }, { 'k', '\\255' },
            { 'k', string.rep('x', 4194304) } } do
            print((pcall(raw.SetAsync, raw, call[1], call[2])))
        end
        print((pcall(service.GetDataStore, service, '')), (pcall(raw.GetVersionAsync, raw, 'k', '9')))";
    assert_eq!(with_store(script), format!("{}false false", "false|".repeat(6)));
}

#[test]
fn an_update_is_cancelled_by_nil_or_an_error_and_may_not_yield() {
    let script = "print((raw:UpdateAsync('k', function(old) return (old or 0) + 1 end)))
        print((raw:UpdateAsync('k', function() end)), (raw:UpdateAsync('k', error)))
        print((pcall(raw.UpdateAsync, raw, 'k', function() task.wait() return 9 end)), (raw:GetAsync('k')))";
    assert_eq!(with_store(script), "1|nil nil|false 1");
}

#[test]
fn keys_come_in_pages_that_a_cursor_resumes() {
    let script = "for _, key in { 'a3', 'a1', 'b1', 'a2' } do raw:SetAsync(key, 1) end
        local pages = raw:ListKeysAsync('a', 2)
        print(#pages:GetCurrentPage(), pages.IsFinished, raw:ListKeysAsync('', 9, pages.Cursor):GetCurrentPage()[1].KeyName)
        pages:AdvanceToNextPageAsync()
        print(pages:GetCurrentPage()[1].KeyName, pages.IsFinished, (pcall(pages.AdvanceToNextPageAsync, pages)))";
    assert_eq!(with_store(script), "2 false a3|a3 true false");
}

#[test]
fn a_request_spends_its_own_budget_until_clear() {
    let script = "local mock, types = Ledger.UseMock({ Players = 1 }), Enum.DataStoreRequestType
        local function left() print(mock:GetRequestBudgetForRequestType(types.GetAsync), mock:GetRequestBudgetForRequestType(types.UpdateAsync)) end
        mock:GetDataStore('Raw'):GetAsync('k') left() mock:Clear() left()";
    assert_eq!(with_store(script), "99 100|100 100");
}
