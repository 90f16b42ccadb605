use host_harness::jobs::KeyList;
use ledger_core::fold::Keys;

fn read(file: impl AsRef<[u8]>, keys: Keys, column: Option<&str>) -> Result<Vec<String>, String> {
    let list = KeyList::read(file.as_ref(), keys, column).map_err(|error| error.to_string())?;
    Ok(list.keys().map(Result::unwrap).collect())
}

fn assert_refused(keys: Keys, cases: &[(&str, &str)]) {
    for (file, message) in cases {
        let error = read(file, keys, None).unwrap_err();
        assert!(error.contains(message), "{file:?}: {error}");
    }
}

#[test]
fn a_list_reads_the_same_however_it_was_saved() {
    let utf16: Vec<u8> =
        "\u{feff}Name\tUserId\r\nA\t30\r\nB\t4\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let files: [&[u8]; 11] = [
        b"30\n4",
        b" 30 \r\n\r\n4\r\n30\r\n",
        b"30\r4\r",
        b"30,,\n,,\n4,,\n",
        b"Affected\n30\n4\n",
        "\u{feff}\"User ID\"\r\n\"30\"\r\n\"4\"\r\n".as_bytes(),
        b"Name,user_id,Note\n\"Ada, A.\",30,\"two\nlines\"\nBo,4,\n",
        b"sep=;\r\nLoss;Id\r\n1,5;30\r\n;\r\n2,5;4\r\n",
        b"Outage of 14 January,\n,\nid,name\n30,Zo\xeb\n4,Bo\n",
        b"Outage of 14 January\n\nPlayers\n30\n4\n",
        &utf16,
    ];
    for file in files {
        assert_eq!(
            read(file, Keys::Player, None).as_deref(),
            Ok(&["30".into(), "4".into()][..]),
            "{}",
            file.escape_ascii()
        );
    }
}

#[test]
fn a_row_that_is_not_surely_a_key_is_refused_by_line() {
    let cases = [
        ("id\r\n5\r\n\r\n1.23E+09\r\n", "line 4: \"1.23E+09\" is an id that a spreadsheet has rounded"),
        ("1.23E+09\n5\n", "line 1: \"1.23E+09\""),
        ("id;n\n1,23E+09;a\n", "line 2: \"1,23E+09\" is an id that a spreadsheet"),
        ("5\n\n\n1,234,567\n", "line 4: it has 3 cells"),
        ("1,234,567\n", "line 1 has several columns"),
        ("5\r007\r", "line 2: \"007\" is not a user id"),
        ("5\n9007199254740993\n", "line 2"),
        ("5\nid\n6\n", "line 2"),
        ("id,name\n,Ada\n", "line 2: its key is empty"),
        ("id,name\n5,\"Ada\n6,Bo\n", "never closed"),
        ("id,UserId\n1,5\n", "choose with --column"),
        ("id\n\n", "no keys"),
    ];
    assert_refused(Keys::Player, &cases);
}

#[test]
fn a_column_can_be_chosen_by_heading_or_by_number() {
    assert_eq!(read("id,Buyer\n1,5\n", Keys::Player, Some("buyer")).unwrap(), ["5"]);
    assert_eq!(read("1,5\n2,6\n", Keys::Player, Some("2")).unwrap(), ["5", "6"]);
    assert!(read("id\n1\n", Keys::Player, Some("Buyer")).unwrap_err().contains("no column"));
}

#[test]
fn string_keys_are_kept_as_they_are() {
    assert_eq!(read("oak\n007\nid\nélan vital\n", Keys::String, None).unwrap(), ["oak", "007", "id", "élan vital"]);
    assert_eq!(read("Key\noak\n", Keys::String, None).unwrap(), ["oak"]);
    for file in [&b"oak\n1.23E+09"[..], b"oak\ntally#1", b"oak\n\xe9lan"] {
        assert!(read(file, Keys::String, None).unwrap_err().contains("line 2"));
    }
}

#[test]
fn a_row_of_totals_or_a_fence_is_not_taken_for_a_string_key() {
    let cases = [
        ("id,Gold\noak,90\nTotal,90\n", "line 3: \"Total\" looks like a row of totals"),
        ("id;Gold\noak;90\nGrand Total:;90\n", "line 3: \"Grand Total:\" looks like"),
        ("```csv\nid,Gold\noak,90\n```\n", "line 4: it is a Markdown fence"),
    ];
    assert_refused(Keys::String, &cases);
    assert_eq!(read("id,Gold\noak,90\nTotal,\n", Keys::String, None).unwrap(), ["oak", "Total"]);
}
