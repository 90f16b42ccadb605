use crate::support::{Desk, Ran};

#[test]
fn a_user_id_that_could_mean_another_player_is_refused() {
    let desk = Desk::local();
    let game = desk.folder.path().join("game.luau");
    std::fs::write(&game, std::fs::read_to_string(&game).unwrap().replace("\"String\"", "\"Player\"")).unwrap();
    for key in ["007", "+7", "1.23E+09", "7.0", "1,234", " 7", "0", "9007199254740993"] {
        desk.run(&format!("edit '{key}' Earn Amount=1 --yes")).ends(2, &["is not one"]);
    }
    desk.write("edit 7 Earn Amount=1");
    assert!(desk.stored("7").is_some());
}

#[test]
fn a_string_key_is_taken_exactly() {
    let desk = Desk::live("");
    for key in ["007", "1.23E+09", "-hero", "--yes", "a@b:c/d"] {
        desk.run(&format!("edit --yes -- {key} Earn Amount=1")).ends(0, &[]);
        assert!(desk.stored(key).is_some(), "{key}");
    }
    desk.run("edit -hero Earn Amount=1 --yes").ends(2, &["-- before it"]);
    desk.run("edit -y Earn Amount=1").ends(2, &["this is a field"]);
}

#[test]
fn an_amount_that_could_mean_two_things_is_refused() {
    let desk = Desk::local();
    for amount in ["1,000", "1.000", "1e3", "-5", "0", "nan"] {
        desk.run(&format!("transfer alice bob {amount} --yes")).ends(2, &[]);
    }
    assert_eq!(desk.stored("alice"), None);
}

#[test]
fn a_whole_number_that_would_lose_digits_is_refused_however_long_or_deep() {
    let desk = Desk::local();
    for field in ["N=9007199254740993", "N:json=-9007199254740993", r#"N={"Ids": [1, 123456789012345678901]}"#] {
        desk.run(&format!("edit alice Earn Amount=1 '{field}' --yes")).ends(2, &["2^53"]);
    }
    desk.write(r#"edit alice Earn Amount=1 'N=[9007199254740992, 1e21, "123456789012345678901"]'"#);
}

#[test]
fn a_once_among_the_fields_is_the_name() {
    let desk = Desk::local();
    assert_eq!(desk.run("edit alice Earn Amount=1 Once=gift --yes --json").json()["name"], "gift");
    desk.run("edit alice Earn Amount=1 --once gift --yes").ends(0, &["already applied"]);
}

#[test]
fn every_command_has_an_example_and_json_and_is_completed() {
    let desk = Desk::local();
    let run = |words: [&str; 2]| Ran::of(&mut desk.exactly(&words.map(String::from)));
    let commands = "peek inspect explain history did-apply edit transfer tx reserve confirm release grant bump total \
                    resettle compact-key reset erase serve";
    let commands: Vec<_> = commands.split(' ').collect();
    for command in &commands {
        run([command, "--help"]).ends(0, &["--json", &format!("\n  ledger {command} ")]);
    }
    for shell in ["bash", "zsh", "fish", "powershell"] {
        run(["completions", shell]).ends(0, &commands);
    }
}
