use crate::support::*;

#[test]
fn waits_end_in_order_and_move_the_clocks() {
    let script = "task.delay(2, print, 'late') task.defer(print, 'deferred') task.spawn(print, 'now') print('main')
                  print(task.wait(600), os.time(), os.clock(), (wait(1)))";
    assert_eq!(run(script), "now|main|deferred|late|600 1800000600 600 1");
}

#[test]
fn a_script_can_drive_its_own_threads() {
    let script = "local main = coroutine.running()
        task.delay(1, function() task.spawn(main, 'woken') end)
        print(coroutine.yield())
        print(coroutine.wrap(function() coroutine.yield('yielded') end)())
        print(coroutine.resume(coroutine.create(function() print(task.wait(1)) end)))
        task.cancel(task.delay(1, print, 'cancelled'))
        coroutine.close(task.spawn(function() task.wait(1) print('closed') end))
        task.wait(2)";
    assert_eq!(run(script), "woken|yielded|true|1");
}

#[test]
fn a_rust_future_parks_only_its_own_thread() {
    let live = Live::new(&[]);
    let runtime = live.runtime.clone();
    let nap = live.server.yielding(move |_, seconds: f64| {
        let timer = (seconds > 0.0).then(|| runtime.sleep(seconds));
        Ok(async move {
            timer.ok_or(mlua::Error::runtime("too short"))?.await;
            Ok(seconds)
        })
    });
    live.server.set_service("Nap", nap.unwrap()).unwrap();
    let script = "local nap = game:GetService('Nap')
        task.cancel(task.spawn(function() print(nap(1)) end))
        task.spawn(function() print(nap(2)) end)
        print(pcall(nap, 0))
        print(nap(3), os.clock())";
    assert_eq!(live.run(script), "false too short|2|3 3");
}

#[test]
fn an_uncaught_error_shows_the_users_files_and_lines() {
    let live =
        Live::new(&[("shared/Bad.luau", "local Bad = {}\nfunction Bad.Fail()\n\terror('boom')\nend\nreturn Bad")]);
    let text = live.run("local Bad = require('./shared/Bad')\ntask.spawn(Bad.Fail)\nprint('on')\nBad.Fail()");
    assert_says(&text, "", "Bad.luau:3 in Fail|on|");
    assert!(text.ends_with("test.luau:4") && !text.contains("[Roblox]"), "{text}");
    assert_eq!(live.server.failures().len(), 2);
}

#[test]
fn a_script_that_can_never_be_resumed_is_an_error() {
    assert_says(&run("coroutine.yield()"), "", "can never happen");
}

#[test]
fn a_module_that_yields_runs_once_for_every_thread_that_requires_it() {
    let live = Live::new(&[("shared/Slow.luau", "print('ran') return task.wait(2)")]);
    assert_eq!(live.run("task.spawn(require, './shared/Slow') print(require('./shared/Slow'))"), "ran|2");
}

#[test]
fn a_test_can_start_the_game_and_play_robloxs_part() {
    let main = "local Players = game:GetService('Players')
        Players.PlayerAdded:Connect(function(player) Instance.new('Folder').Parent = player print('in', player) end)
        Players.PlayerRemoving:Once(function(player) print('out', player.UserId) end)
        game:BindToClose(function() print('closed', task.wait(3)) end)";
    let script = "local Server = require('@ledger/server')
        Server.Start()
        local ada = Server.Join(1, 'Ada')
        print(game.Players:GetPlayerByUserId(1) == ada)
        ada:Kick()
        print(ada.Parent, #game.Players:GetPlayers())
        Server.Close()";
    assert_eq!(Live::new(&[(MAIN, main)]).run(script), "in Ada|true|out 1|nil 0|closed 3");
}

#[test]
fn a_library_from_outside_the_project_can_be_the_games_ledger() {
    let library = folder(&[("src/init.luau", "return require('@self/Part')"), ("src/Part.luau", "return 'theirs'")]);
    let live = Live::new(&[]);
    live.server.set_ledger(live.server.require_library(library.path()).unwrap()).unwrap();
    assert_eq!(live.run("print(require('@ledger'), require(game.ReplicatedStorage.Packages.Ledger))"), "theirs theirs");
}
