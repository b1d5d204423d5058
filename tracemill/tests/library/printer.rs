use tracemill::{Column, Kind, Printer, Style, Table, TableBuilder};

fn print(style: Style) -> String {
    let columns = [
        Column::new("id", Kind::UInt64, "").identifier(),
        Column::new("file_name", Kind::Label, "").nullable(),
        Column::new("x", Kind::Float64, ""),
        Column::new("at", Kind::Timestamp, "").nullable(),
        Column::new("bins", Kind::Int64List, ""),
    ];
    let mut rows = TableBuilder::new(&Table::summary("t", "", columns));
    rows.append(3)
        .each([u64::MAX, 1, 2])
        .each([Some(&b"=cmd(\"a,b\")"[..]), Some(b"\x1b[2J|<b>\n\xff"), None])
        .each([-0.1 - 0.2, f64::INFINITY, 2.0])
        .each([Some(1_700_000_000_000_001_i64), None, None])
        .lists([vec![1_i64, -2], vec![], vec![3]]);
    let mut out = Vec::new();
    Printer::print(&rows.finish().unwrap(), style, &mut out).unwrap();
    String::from_utf8(out).unwrap()
}

#[test]
fn csv_quotes_text_and_disarms_formulas_but_not_numbers() {
    let guarded = "id,file_name,x,at,bins\n\
        18446744073709551615,\"'=cmd(\"\"a,b\"\")\",-0.30000000000000004,2023-11-14T22:13:20.000001Z,\"[1,-2]\"\n\
        1,\"\x1b[2J|<b>\n\u{fffd}\",inf,,[]\n\
        2,,2.0,,[3]\n";
    assert_eq!(print(Style::Csv), guarded);
    assert_eq!(print(Style::RawCsv), guarded.replace('\'', ""));
}

#[test]
fn json_keeps_ids_whole() {
    let expected = [
        r#"{"id":"18446744073709551615","file_name":"=cmd(\"a,b\")","x":-0.30000000000000004,"at":"2023-11-14T22:13:20.000001Z","bins":[1,-2]}"#,
        r#"{"id":"1","file_name":"\u001b[2J|<b>\n�","x":null,"at":null,"bins":[]}"#,
        r#"{"id":"2","file_name":null,"x":2.0,"at":null,"bins":[3]}"#,
    ];
    assert_eq!(print(Style::JsonLines).lines().collect::<Vec<_>>(), expected);
}

#[test]
fn markdown_escapes_markup() {
    let text = print(Style::Markdown);
    let lines: Vec<_> = text.lines().collect();
    assert_eq!(lines[..2], ["| id | file_name | x | at | bins |", "|---:|---|---:|---|---|"]);
    assert_eq!(lines[3], r"| 1 | \\u{1b}\[2J\|\<b\>\\n� | inf |  | [] |");
}

#[test]
fn the_terminal_table_aligns_and_shows_control_characters() {
    let expected = [
        r#"                  id  file_name            x  at                           bins"#,
        r#"--------------------  ----------------  ----  ---------------------------  ------"#,
        r#"18446744073709551615  =cmd("a,b")       -0.3  2023-11-14T22:13:20.000001Z  [1,-2]"#,
        r#"                   1  \u{1b}[2J|<b>\n�   inf                               []"#,
        r#"                   2                     2.0                               [3]"#,
    ];
    assert_eq!(print(Style::Table).lines().collect::<Vec<_>>(), expected);
}
